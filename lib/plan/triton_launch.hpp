// Fills in a launch from Triton's metadata.
#pragma once

#include "plan/launch_config.hpp"
#include "spec/triton.hpp"

namespace cubin::plan {

/// Reads the metadata that the module names, if any. Refuses metadata of another kernel.
std::optional<spec::TritonLaunch> triton_launch_for(const spec::Module& module, const image::Kernel& kernel,
                                                    Scope& scope);

/// The kernel without the scratch pointers that Triton appends.
image::Kernel without_hidden_parameters(image::Kernel kernel, const spec::TritonLaunch& triton);

/// Rewrites the arguments as Triton's launcher would: those that became constants are dropped, and each descriptor
/// becomes several.
spec::Launch with_triton_arguments(spec::Launch launch, const spec::TritonLaunch& triton, const image::Kernel& kernel,
                                   Scope& scope);

/// Appends the hidden arguments to `launch`, and the buffers that they need to `buffers`. The iterations of a loop
/// share those, which `made` lists by name.
void add_scratch(const spec::TritonLaunch& triton, std::uint64_t blocks, Launch& launch, std::vector<Buffer>& buffers,
                 std::map<std::string, std::size_t>& made);

}  // namespace cubin::plan
