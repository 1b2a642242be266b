// The driver, as the recorder calls it. The launcher's table would start the driver, from within its own start.
#pragma once

#include <cuda.h>

#include <string_view>

#define CUBIN_RECORDER_DRIVER_FUNCTIONS(X) \
  X(cuArray3DGetDescriptor)                \
  X(cuCtxGetDevice)                        \
  X(cuCtxPopCurrent)                       \
  X(cuCtxPushCurrent)                      \
  X(cuDeviceGetAttribute)                  \
  X(cuDeviceGetName)                       \
  X(cuDevicePrimaryCtxGetState)            \
  X(cuEventCreate)                         \
  X(cuEventDestroy)                        \
  X(cuEventQuery)                          \
  X(cuEventRecord)                         \
  X(cuFuncGetAttribute)                    \
  X(cuFuncGetModule)                       \
  X(cuFuncGetName)                         \
  X(cuFuncGetParamInfo)                    \
  X(cuGetErrorName)                        \
  X(cuGraphChildGraphNodeGetGraph)         \
  X(cuGraphGetEdges_v2)                    \
  X(cuGraphGetNodes)                       \
  X(cuGraphKernelNodeGetAttribute)         \
  X(cuGraphKernelNodeGetParams)            \
  X(cuGraphMemAllocNodeGetParams)          \
  X(cuGraphMemcpyNodeGetParams)            \
  X(cuGraphMemsetNodeGetParams)            \
  X(cuGraphNodeGetType)                    \
  X(cuKernelGetFunction)                   \
  X(cuKernelGetName)                       \
  X(cuLibraryGetKernel)                    \
  X(cuMemGetAddressRange)                  \
  X(cuMemHostRegister)                     \
  X(cuMemcpy3DAsync)                       \
  X(cuMemcpyAsync)                         \
  X(cuModuleGetGlobal)                     \
  X(cuPointerGetAttributes)                \
  X(cuStreamCreate)                        \
  X(cuStreamDestroy)                       \
  X(cuStreamGetCtx)                        \
  X(cuStreamIsCapturing)                   \
  X(cuStreamSynchronize)

namespace cubin::recorder {

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function) decltype(&::function) function = nullptr;
  CUBIN_RECORDER_DRIVER_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE
  CUresult (*library_of_kernel)(CUlibrary*, CUkernel) = nullptr;  ///< cuKernelGetLibrary, which CUDA 12.4 lacks.
};

const Driver& driver();

/// "CUDA_ERROR_ILLEGAL_ADDRESS"
std::string_view name_of(CUresult result);

/// Throws `unsupported`.
void check(CUresult result, std::string_view failed_action);

}  // namespace cubin::recorder
