#include "fake_driver.hpp"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <utility>

struct CUctx_st {
  int device;
  int shared_limit;
};

struct CUstream_st {
  CUctx_st* context;
};

struct CUkern_st {
  const char* symbol;
  std::array<int, 2> allowed_shared{48 << 10, 48 << 10};
};

struct CUlib_st {
  std::array<CUkern_st, 9> kernels{{{"k"},
                                    {"_ZN3ops1fEPf"},
                                    {"_ZN3ops1fEPi"},
                                    {"_ZN3ops1fEPKi"},
                                    {"_ZN3ops5scaleIfLj4EEEvPT_l"},
                                    {"_Z4wideIlEvv"},
                                    {"_Z4wideIxEvv"},
                                    {"_ZN12_GLOBAL__N_16hiddenEv"},
                                    {"_Z5shiftILi3EENSt9enable_ifIXgtT_Li0EEvE4typeE3RowIXlsT_Li1EEE"}}};
};

namespace {

std::array<CUctx_st, 2> contexts{{{0, 232448}, {1, 166912}}};
std::array<CUstream_st, 2> streams{{{&contexts.front()}, {&contexts.back()}}};
thread_local CUctx_st* current = nullptr;
std::mutex log_lock;
std::string driver_log;

CUresult record(const std::string& line) {
  const std::scoped_lock lock(log_lock);
  driver_log += line + "\n";
  return CUDA_SUCCESS;
}

template <typename Result, typename Value>
CUresult give(Result* result, Value value) {
  *result = static_cast<Result>(value);
  return CUDA_SUCCESS;
}

CUresult launch(const std::string& call, CUfunction function, unsigned shared_bytes, CUstream stream) {
  const CUctx_st* const context = stream != nullptr ? stream->context : current;
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const int allowed = reinterpret_cast<CUkernel>(function)->allowed_shared.at(context->device);
  if (static_cast<int>(shared_bytes) > allowed) return CUDA_ERROR_INVALID_VALUE;
  return record(call + " on " + std::to_string(context->device));
}

}  // namespace

std::string take_driver_log() { return std::exchange(driver_log, ""); }

CUstream_st* stream_on(int device) { return &streams.at(device); }

bool has_context() { return current != nullptr; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the toolkit's names are in another style.

CUresult cuInit(unsigned) {
  if (const char* const path = std::getenv("FAKE_DRIVER_STARTS"))
    std::ofstream(path, std::ios::app) << ::getpid() << '\n';
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "FAKE_ERROR"); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "it failed"); }
CUresult cuDeviceGetCount(int* count) { return give(count, contexts.size()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, 1 << 30); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return give(context, &contexts.at(device)); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, stream_on(current->device)); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) { return give(context, stream->context); }
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return give(function, reinterpret_cast<CUfunction>(kernel));
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int threads, size_t) {
  return give(blocks, 1536 / threads);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return current != nullptr ? give(device, current->device) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::strncpy(name, device == 0 ? "Newer" : "Older", size);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 9 - device);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 10);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, contexts.at(device).shared_limit);
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return give(value, device == 0);
    default: return give(value, attribute == CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
  }
}

CUresult cuLibraryLoadData(CUlibrary* library, const void*, CUjit_option*, void**, unsigned, CUlibraryOption*, void**,
                           unsigned) {
  *library = new CUlib_st;
  return record("load");
}

CUresult cuLibraryUnload(CUlibrary library) {
  delete library;
  return record("unload");
}

CUresult cuLibraryGetKernel(CUkernel* found, CUlibrary library, const char* symbol) {
  for (CUkern_st& kernel : library->kernels) {
    if (std::strcmp(kernel.symbol, symbol) == 0) return give(found, &kernel);
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return give(value, kernel->allowed_shared.at(device));
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) kernel->allowed_shared.at(device) = value;
  return record("allow " + std::to_string(value) + " on " + std::to_string(device));
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned shared_bytes, CUstream stream, void**, void**) {
  return launch("launch", function, shared_bytes, stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void**, void**) {
#ifdef CUBIN_OLD_DRIVER
  if (config->attrs->id == CU_LAUNCH_ATTRIBUTE_PRIORITY) return CUDA_ERROR_NOT_SUPPORTED;
#endif
  return launch("launch with " + std::to_string(config->numAttrs), function, config->sharedMemBytes, config->hStream);
}

#ifndef CUBIN_OLD_DRIVER
CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) { return give(count, library->kernels.size()); }
CUresult cuKernelGetName(const char** name, CUkernel kernel) { return give(name, kernel->symbol); }

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary library) {
  for (unsigned index = 0; index < count; ++index) kernels[index] = &library->kernels.at(index);
  return CUDA_SUCCESS;
}

CUresult cuKernelGetParamInfo(CUkernel, size_t index, size_t* offset, size_t* size) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *offset = 8 * index;
  return index < 2 ? give(size, index == 0 ? 8 : 4) : CUDA_ERROR_INVALID_VALUE;
}
#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
