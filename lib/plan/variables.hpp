// Buffers that are variables of modules.
#pragma once

#include "plan/module.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// A part that a launch uses, and the module of the spec that it comes from.
struct UsedPart {
  const Part* part;
  const spec::Module* module;
};

/// Adds the part's code to the plan, unless it is there.
Symbol symbol_in(const Part& part, const std::string& name, Plan& plan);

/// Binds the plan's buffer `index` to the variable that `given` names. Unless `given` also names a module, an input is
/// copied to every part that has the variable, as when a kernel is compared with one in another file.
void attach_variable(const spec::Buffer& given, std::size_t index, std::vector<UsedPart> parts, Scope& scope,
                     const device::Properties& device, Plan& plan);

}  // namespace cubin::plan
