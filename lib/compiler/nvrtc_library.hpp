// Finds and loads NVRTC, and the toolkit headers that belong with it.
#pragma once

#include <nvrtc.h>

#include "compiler/installation.hpp"

#define CUBIN_NVRTC_FUNCTIONS(X) \
  X(nvrtcAddNameExpression)      \
  X(nvrtcCompileProgram)         \
  X(nvrtcCreateProgram)          \
  X(nvrtcDestroyProgram)         \
  X(nvrtcGetCUBIN)               \
  X(nvrtcGetCUBINSize)           \
  X(nvrtcGetErrorString)         \
  X(nvrtcGetLoweredName)         \
  X(nvrtcGetNumSupportedArchs)   \
  X(nvrtcGetPTX)                 \
  X(nvrtcGetPTXSize)             \
  X(nvrtcGetProgramLog)          \
  X(nvrtcGetProgramLogSize)      \
  X(nvrtcGetSupportedArchs)      \
  X(nvrtcVersion)

namespace cubin::compiler {

struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function) decltype(&::function) function = nullptr;
  CUBIN_NVRTC_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE

  Installation installation;
};

/// Loaded on first use, from where nvrtc_info() says.
const Nvrtc& nvrtc();

/// The installation that nvrtc() will most likely load, found without loading it, which takes longer than a cache hit.
Installation expected_nvrtc();

}  // namespace cubin::compiler
