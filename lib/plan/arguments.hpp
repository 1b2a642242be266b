#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Packs a launch's arguments, and holds them against the kernel's parameters: their count and sizes always, and
/// whether each is an integer, a float or a pointer wherever the image tells. `label` names the kernel.
std::vector<Argument> plan_arguments(const spec::Launch& launch, const image::Kernel& kernel, const std::string& label,
                                     Scope& scope);

/// Throws `unsupported` for an argument that the device lacks the hardware for.
void check_arguments_fit(const Launch& launch, const device::Properties& device);

}  // namespace cubin::plan
