// Finds and loads NVRTC, and the toolkit headers that belong with it.
#pragma once

#include <nvrtc.h>

#include <string>
#include <vector>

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
  X(nvrtcGetSupportedArchs)

namespace cubin::compiler {

struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function) decltype(&::function) function = nullptr;
  CUBIN_NVRTC_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE

  std::string path;
  std::vector<std::string> include_directories;  ///< Empty if NVRTC was installed without the headers.
};

/// Loaded on first use: from CUBIN_NVRTC alone if that is set; otherwise from CUDA_HOME or CUDA_PATH, the toolkit that
/// this was built with, the loader's search path, the active conda environment or /usr/local/cuda, in that order.
const Nvrtc& nvrtc();

}  // namespace cubin::compiler
