#pragma once

#include <set>

#include "spec/spec.hpp"

namespace cubin::plan {

/// The paths of the modules, data files and scripts that any of the spec's cases names. One that cannot be evaluated is
/// left out.
std::set<std::string> files_named_by(const spec::Spec& spec);

}  // namespace cubin::plan
