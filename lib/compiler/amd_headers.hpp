// What hiprtc lacks, and libcu++ supplies under NVRTC.
#pragma once

#include "compiler/standard_headers.hpp"

namespace cubin::compiler {

std::string amd_assert_header();
std::string amd_limits_header();
std::string amd_stdint_header();

/// Their contents are built into hiprtc, and ROCm 5 cannot include them a second time. These add only some macros.
std::vector<Header> built_in_hip_headers();

}  // namespace cubin::compiler
