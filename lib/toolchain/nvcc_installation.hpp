#pragma once

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

/// The program that the variable names, if that is set; otherwise the first in CUDA_HOME or CUDA_PATH, on the path, in
/// the toolkit that this was built with, in the active conda environment and in /usr/local/cuda. Empty if there is
/// none.
std::optional<std::string> find_toolkit_program(const char* name, const char* override_variable);

std::optional<std::string> find_nvcc();

/// The end of a message that starts "nvcc is needed, but".
std::string why_no_nvcc();

/// Runs nvcc to get its version and architectures. Throws `unsupported` if there is none.
compiler::CompilerInfo nvcc_info();

}  // namespace cubin::toolchain
