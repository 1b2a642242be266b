// HIP's device language is CUDA's under a few other names. These headers supply them, so that NVRTC takes HIP source.
#pragma once

#include "compiler/standard_headers.hpp"

namespace cubin::compiler {

/// The one that a .hip file has without including it, as under hiprtc.
inline constexpr const char* kHipRuntimeName = "hip/hip_runtime.h";

std::vector<Header> hip_headers();

/// Those that are the same for either vendor: each one's name and parameters, and its value.
std::vector<std::pair<std::string, std::string>> hip_macros();

}  // namespace cubin::compiler
