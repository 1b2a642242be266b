// HIP's device language is CUDA's under a few other names. These headers supply them, so that NVRTC takes HIP source.
#pragma once

#include "compiler/standard_headers.hpp"

namespace cubin::compiler {

/// The header that every .hip file gets without including it, as under hiprtc.
inline constexpr const char* kHipRuntimeName = "hip/hip_runtime.h";

std::vector<Header> hip_headers();

/// HIP's macros that are the same for both vendors: the name with its parameters, and the value.
std::vector<std::pair<std::string, std::string>> hip_macros();

}  // namespace cubin::compiler
