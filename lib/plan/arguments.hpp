#pragma once

#include "plan/loops.hpp"
#include "plan/plan.hpp"

namespace cubin::plan {

/// What the earlier iterations made of each argument.
using HoistedArguments = std::vector<Hoisted<std::shared_ptr<const Argument>>>;

/// Packs a launch's arguments and checks them against the kernel's parameters. Count and sizes are always checked;
/// types are checked where the image records them. `label` names the kernel in messages.
std::vector<std::shared_ptr<const Argument>> plan_arguments(const spec::Launch& launch, const image::Kernel& kernel,
                                                            const std::string& label, Scope& scope,
                                                            HoistedArguments& hoisted);

/// Describes each pointer to one type of number whose buffer holds another. That may be meant, so it is no finding.
std::vector<std::string> find_mistyped_pointers(const Launch& launch, const image::Kernel& kernel,
                                                const std::string& label, const std::vector<Buffer>& buffers);

/// Throws `unsupported` for an argument that the device lacks the hardware for.
void check_arguments_fit(const Launch& launch, const device::Properties& device);

}  // namespace cubin::plan
