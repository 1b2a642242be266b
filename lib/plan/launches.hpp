// Plans a case's launches, fills and copies, and loads the modules that they need.
#pragma once

#include "plan/module_cache.hpp"
#include "plan/variables.hpp"

namespace cubin::plan {

struct PlannedLaunches {
  std::vector<UsedPart> parts;  ///< Without launches, the default module's: a spec may still look at its variables.

  /// The first limit of the device that a launch exceeds. It is not thrown, so that mistakes are reported before it.
  std::optional<Error> exceeded_limit;
};

/// Adds them to a plan that has its buffers. The parts stay valid for as long as `modules` does.
PlannedLaunches plan_launches(const Subject& subject, const Target& target, ModuleCache& modules, Scope& scope,
                              Plan& plan);

}  // namespace cubin::plan
