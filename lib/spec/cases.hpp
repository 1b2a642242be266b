#pragma once

#include "spec/spec.hpp"

namespace cubin::spec {

/// One combination of a spec's sweep.
struct Case {
  std::string name;  ///< "add_one[k=8,n=255]"
  Settings settings;
};

/// Without a sweep there is one. Refuses more than 100,000, and two with the same name.
std::vector<Case> cases_of(const Spec& spec);

/// Gives a variable, or a swept name, this one value. Returns false if the spec has no such name.
bool override_name(Spec& spec, const std::string& name, const std::string& value, const Location& where);

}  // namespace cubin::spec
