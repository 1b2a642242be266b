// As much of HIP's runtime as is used. It is declared here, so that building needs no ROCm, and a test checks each
// declaration against the real headers. The numbers are the same from ROCm 5.2 to 7.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cubin/error.hpp"

namespace cubin::device::hip {

/// Only the statuses that the code distinguishes.
enum class Status : int {
  hipSuccess = 0,
  hipErrorOutOfMemory = 2,
  hipErrorInvalidImage = 200,
  hipErrorIllegalAddress = 700,
  hipErrorLaunchTimeOut = 702,
  hipErrorAssert = 710,
  hipErrorLaunchFailure = 719,
};

enum class Attribute : int {
  hipDeviceAttributeCooperativeLaunch = 10,
  hipDeviceAttributeMaxBlockDimX = 26,
  hipDeviceAttributeMaxBlockDimY = 27,
  hipDeviceAttributeMaxBlockDimZ = 28,
  hipDeviceAttributeMaxGridDimX = 29,
  hipDeviceAttributeMaxGridDimY = 30,
  hipDeviceAttributeMaxGridDimZ = 31,
  hipDeviceAttributeMaxThreadsPerBlock = 56,
  hipDeviceAttributeMaxThreadsPerMultiProcessor = 57,
  hipDeviceAttributeMultiprocessorCount = 63,
  hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
};

enum class Direction : int { hipMemcpyDefault = 4 };

using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

// hipDeviceProp_t changed in ROCm 6, and has a function of its own from then on. Only gcnArchName is read from it.
inline constexpr std::size_t kPropertiesRoom = 4096;
inline constexpr std::size_t kArchitectureOffsetInRocm5 = 396;
inline constexpr std::size_t kArchitectureOffset = 1160;

// Each function's name and parameters. All return a Status.
#define CUBIN_HIP_FUNCTIONS(X)                                                                                   \
  X(hipDeviceGetAttribute, int*, Attribute, int)                                                                 \
  X(hipDeviceGetName, char*, int, int)                                                                           \
  X(hipDeviceTotalMem, std::size_t*, int)                                                                        \
  X(hipEventCreate, EventHandle*)                                                                                \
  X(hipEventDestroy, EventHandle)                                                                                \
  X(hipEventElapsedTime, float*, EventHandle, EventHandle)                                                       \
  X(hipEventRecord, EventHandle, StreamHandle)                                                                   \
  X(hipFree, void*)                                                                                              \
  X(hipGetDeviceCount, int*)                                                                                     \
  X(hipHostFree, void*)                                                                                          \
  X(hipHostMalloc, void**, std::size_t, unsigned)                                                                \
  X(hipInit, unsigned)                                                                                           \
  X(hipMalloc, void**, std::size_t)                                                                              \
  X(hipMemGetInfo, std::size_t*, std::size_t*)                                                                   \
  X(hipMemcpyAsync, void*, const void*, std::size_t, Direction, StreamHandle)                                    \
  X(hipMemsetAsync, void*, int, std::size_t, StreamHandle)                                                       \
  X(hipModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)                                            \
  X(hipModuleGetGlobal, void**, std::size_t*, ModuleHandle, const char*)                                         \
  X(hipModuleLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    StreamHandle, void**, void**)                                                                                \
  X(hipModuleLoadData, ModuleHandle*, const void*)                                                               \
  X(hipModuleUnload, ModuleHandle)                                                                               \
  X(hipSetDevice, int)                                                                                           \
  X(hipStreamCreate, StreamHandle*)                                                                              \
  X(hipStreamDestroy, StreamHandle)                                                                              \
  X(hipStreamSynchronize, StreamHandle)

struct Runtime {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define CUBIN_DECLARE(function, ...) Status (*function)(__VA_ARGS__) = nullptr;
  CUBIN_HIP_FUNCTIONS(CUBIN_DECLARE)
#undef CUBIN_DECLARE

  const char* (*hipGetErrorName)(Status) = nullptr;
  Status (*get_properties)(void*, int) = nullptr;
  std::size_t architecture_offset = 0;

  /// Null before ROCm 5.5.
  Status (*hipModuleLaunchCooperativeKernel)(FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                             unsigned, StreamHandle, void**) = nullptr;
};

/// True even if the runtime is broken.
bool is_installed();

/// The initialised runtime. Throws if there is none, or if it sees no GPU.
const Runtime& runtime();

/// The error reads "`failed_action`: NAME (number)". Its kind follows from the status.
void check(Status status, std::string_view failed_action);

}  // namespace cubin::device::hip
