// Standard headers that hiprtc lacks. Under NVRTC, libcu++ supplies them.
#pragma once

#include "compiler/standard_headers.hpp"

namespace cubin::compiler {

std::string amd_assert_header();
std::string amd_limits_header();
std::string amd_stdint_header();

/// Replacements for the hip/ headers. hiprtc has their contents built in, and ROCm 5 cannot include them again, so
/// these add only some macros.
std::vector<Header> built_in_hip_headers();

}  // namespace cubin::compiler
