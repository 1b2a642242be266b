// Finds and loads hiprtc. Its functions are declared here so that building needs no ROCm; a test compares the
// declarations with ROCm's header.
#pragma once

#include "compiler/installation.hpp"

// Each returns 0 for success. A program is a pointer.
#define CUBIN_HIPRTC_FUNCTIONS(X)                                                                \
  X(hiprtcCompileProgram, int(void*, int, const char**))                                         \
  X(hiprtcCreateProgram, int(void**, const char*, const char*, int, const char**, const char**)) \
  X(hiprtcGetCode, int(void*, char*))                                                            \
  X(hiprtcGetCodeSize, int(void*, std::size_t*))                                                 \
  X(hiprtcGetProgramLog, int(void*, char*))                                                      \
  X(hiprtcGetProgramLogSize, int(void*, std::size_t*))

namespace cubin::compiler {

struct Hiprtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function, ...) std::add_pointer_t<__VA_ARGS__> function = nullptr;
  CUBIN_HIPRTC_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE

  Installation installation;
};

/// Loaded on first use, from where hiprtc_info() says.
const Hiprtc& hiprtc();

}  // namespace cubin::compiler
