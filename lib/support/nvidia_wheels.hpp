#pragma once

#include <string>
#include <vector>

namespace cubin {

/// The folders into which pip has put one of NVIDIA's components, such as "cuda_cupti"; each has a `lib`, `bin` or
/// `include`. They are looked for in the Python environments of `programs`, in the active one, and in the tool's own.
std::vector<std::string> nvidia_wheel_roots(std::string_view component, const std::vector<std::string>& programs = {});

}  // namespace cubin
