// Chooses the compiler for CUDA or HIP source.
#pragma once

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

/// With `automatic`, NVRTC is tried, as it is the quicker, and nvcc takes over if NVRTC rejects the source.
enum class Compiler : std::uint8_t { automatic, nvrtc, nvcc };

/// "nvrtc" or "nvcc", in any letter case.
Compiler parse_compiler(std::string_view name);

/// As compiler::compile. An error in the source is a compiler::Rejection, with one compiler's messages.
compiler::Output compile_source(const compiler::Request& request, Compiler choice);

}  // namespace cubin::toolchain
