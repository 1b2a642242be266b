// The CUDA driver, loaded on first use. Not public; the tool's CUDA device shares it.
#pragma once

#include <cuda.h>

#include <string_view>

#include "launcher/backend.hpp"

// Every driver since CUDA 12.0 has these.
#define CUBIN_DRIVER_FUNCTIONS(X)                \
  X(cuCtxGetCurrent)                             \
  X(cuCtxGetDevice)                              \
  X(cuCtxSetCurrent)                             \
  X(cuDeviceGet)                                 \
  X(cuDeviceGetAttribute)                        \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGetName)                             \
  X(cuDevicePrimaryCtxRelease)                   \
  X(cuDevicePrimaryCtxRetain)                    \
  X(cuDeviceTotalMem)                            \
  X(cuEventCreate)                               \
  X(cuEventDestroy)                              \
  X(cuEventRecordWithFlags)                      \
  X(cuGetErrorName)                              \
  X(cuGetErrorString)                            \
  X(cuGraphDestroy)                              \
  X(cuGraphExecDestroy)                          \
  X(cuGraphInstantiateWithFlags)                 \
  X(cuGraphLaunch)                               \
  X(cuInit)                                      \
  X(cuKernelGetAttribute)                        \
  X(cuKernelGetFunction)                         \
  X(cuKernelSetAttribute)                        \
  X(cuLaunchKernel)                              \
  X(cuLaunchKernelEx)                            \
  X(cuLibraryGetGlobal)                          \
  X(cuLibraryGetKernel)                          \
  X(cuLibraryLoadData)                           \
  X(cuLibraryUnload)                             \
  X(cuMemAlloc)                                  \
  X(cuMemAllocHost)                              \
  X(cuMemFree)                                   \
  X(cuMemFreeHost)                               \
  X(cuMemGetInfo)                                \
  X(cuMemcpy)                                    \
  X(cuMemcpyAsync)                               \
  X(cuMemsetD16Async)                            \
  X(cuMemsetD2D32Async)                          \
  X(cuMemsetD8Async)                             \
  X(cuMemsetD32Async)                            \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuOccupancyMaxActiveClusters)                \
  X(cuStreamBeginCapture)                        \
  X(cuStreamCreate)                              \
  X(cuStreamDestroy)                             \
  X(cuStreamEndCapture)                          \
  X(cuStreamGetCtx)                              \
  X(cuStreamIsCapturing)                         \
  X(cuStreamSynchronize)                         \
  X(cuTensorMapEncodeTiled)

// These are null under an older driver.
#define CUBIN_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuKernelGetName)                       \
  X(cuKernelGetParamInfo)                  \
  X(cuLibraryEnumerateKernels)             \
  X(cuLibraryGetKernelCount)

// Only the tool uses these, so the launcher starts without them.
#define CUBIN_TEXTURE_DRIVER_FUNCTIONS(X) \
  X(cuArray3DCreate)                      \
  X(cuArrayDestroy)                       \
  X(cuMemcpy3D)                           \
  X(cuTexObjectCreate)                    \
  X(cuTexObjectDestroy)
#define CUBIN_VIRTUAL_MEMORY_DRIVER_FUNCTIONS(X) \
  X(cuMemAddressFree)                            \
  X(cuMemAddressReserve)                         \
  X(cuMemCreate)                                 \
  X(cuMemGetAllocationGranularity)               \
  X(cuMemMap)                                    \
  X(cuMemRelease)                                \
  X(cuMemSetAccess)                              \
  X(cuMemUnmap)

namespace cubin::detail {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function) decltype(&::function) function = nullptr;
  CUBIN_DRIVER_FUNCTIONS(CUBIN_DECLARE)
  CUBIN_OPTIONAL_DRIVER_FUNCTIONS(CUBIN_DECLARE)
  CUBIN_TEXTURE_DRIVER_FUNCTIONS(CUBIN_DECLARE)
  CUBIN_VIRTUAL_MEMORY_DRIVER_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE

  /// The original cuEventElapsedTime. The CUDA 13 header maps that name to a version that drivers before 12.8 lack.
  CUresult (*elapsed_time)(float*, CUevent, CUevent) = nullptr;
};

/// The initialised driver. Throws if there is none, or if it sees no GPU.
const Driver& driver();

ErrorText error_text(const Driver& api, CUresult result);

/// It reads "`failed_action`: NAME (number): text", and then any `details`.
CudaError cuda_error(CUresult result, ErrorText error, std::string_view failed_action, std::string_view details = {});

inline void check(CUresult result, std::string_view failed_action) {
  if (result != CUDA_SUCCESS) throw cuda_error(result, error_text(driver(), result), failed_action);
}

}  // namespace cubin::detail
