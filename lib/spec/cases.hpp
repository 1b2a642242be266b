#pragma once

#include "spec/spec.hpp"

namespace cubin::spec {

/// One combination of the values in a spec's sweep.
struct Case {
  std::string name;  ///< "add_one[k=8,n=255]"
  Settings settings;
};

/// "k=8,n=255"
std::string describe(const Settings& settings);

/// Expands the sweep; a spec without one has a single case. Throws for over 100,000 cases, or two of the same name.
std::vector<Case> cases_of(const Spec& spec);

/// Sets a variable or a swept name to one value, as --set does. Returns false if the spec has no such name.
bool override_name(Spec& spec, const std::string& name, const std::string& value, const Location& where);

}  // namespace cubin::spec
