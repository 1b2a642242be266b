#pragma once

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

/// CUBIN_NVCC alone if that is set; otherwise the first in CUDA_HOME or CUDA_PATH, on the path, in the toolkit that
/// this was built with, in the active conda environment and in /usr/local/cuda. Empty if there is none.
std::optional<std::string> find_nvcc();

/// Ends a sentence that says that nvcc is needed.
std::string why_no_nvcc();

/// Asks the one that is found. Throws `unsupported` if there is none.
compiler::CompilerInfo nvcc_info();

}  // namespace cubin::toolchain
