// Fills in a launch from Triton's metadata.
#pragma once

#include "plan/launch_config.hpp"
#include "spec/triton.hpp"

namespace cubin::plan {

/// Empty if the module names none. Refuses metadata that is another kernel's.
std::optional<spec::TritonLaunch> triton_launch_for(const spec::Module& module, const image::Kernel& kernel,
                                                    Scope& scope);

/// The kernel as its author sees it.
image::Kernel without_hidden_parameters(image::Kernel kernel, const spec::TritonLaunch& triton);

/// The launch with the arguments that Triton's launcher would pass to `kernel`: none that it made a constant of, and
/// several for each descriptor.
spec::Launch with_triton_arguments(spec::Launch launch, const spec::TritonLaunch& triton, const image::Kernel& kernel,
                                   Scope& scope);

/// Appends the hidden arguments to `launch`, and the buffers that they need to `buffers`.
void add_scratch(const spec::TritonLaunch& triton, std::uint64_t blocks, Launch& launch, std::vector<Buffer>& buffers);

}  // namespace cubin::plan
