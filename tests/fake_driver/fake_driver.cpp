#include "fake_driver.hpp"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <mutex>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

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
std::vector<std::size_t> parameter_sizes{8, 4};
thread_local std::string last_launch;
bool describes_launches = false;
bool is_capturing = false;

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

std::string describe(const CUlaunchConfig& config, void** arguments) {
  std::ostringstream text;
  text << config.gridDimX << ',' << config.gridDimY << ',' << config.gridDimZ << ' ' << config.blockDimX << ','
       << config.blockDimY << ',' << config.blockDimZ << ' ' << config.sharedMemBytes << ' '
       << reinterpret_cast<std::uintptr_t>(config.hStream) << std::hex << std::setfill('0');
  for (std::size_t index = 0; arguments != nullptr && index < parameter_sizes.size(); ++index) {
    text << ' ';
    for (const unsigned byte : std::span(static_cast<unsigned char*>(arguments[index]), parameter_sizes[index]))
      text << std::setw(2) << byte;
  }
  return text.str();
}

CUresult launch(const std::string& call, CUfunction function, const CUlaunchConfig& config, void** arguments) {
  const CUctx_st* const context = config.hStream != nullptr ? config.hStream->context : current;
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const int allowed = reinterpret_cast<CUkernel>(function)->allowed_shared.at(context->device);
  if (static_cast<int>(config.sharedMemBytes) > allowed) return CUDA_ERROR_INVALID_VALUE;
  if (describes_launches) last_launch = describe(config, arguments);
  return record(call + " on " + std::to_string(context->device));
}

}  // namespace

std::string take_driver_log() { return std::exchange(driver_log, ""); }

CUstream_st* stream_on(int device) { return &streams.at(device); }

bool has_context() { return current != nullptr; }

void set_parameters(const std::size_t* sizes, std::size_t count) {
  parameter_sizes.assign(sizes, sizes + count);
  describes_launches = true;
}

void set_capturing(bool captures) { is_capturing = captures; }

const char* describe_last_launch() { return last_launch.c_str(); }

const char* take_driver_log_text() {
  static std::string taken;
  return (taken = take_driver_log()).c_str();
}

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
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) { return give(status, is_capturing); }
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return give(function, reinterpret_cast<CUfunction>(kernel));
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int threads, size_t) {
  return give(blocks, 1536 / threads);
}

CUresult cuStreamSynchronize(CUstream stream) { return record(stream != nullptr ? "wait" : "wait for default"); }

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary, const char* symbol) {
  *address = 0x1000;
  return std::strcmp(symbol, "table") == 0 ? give(size, 64) : CUDA_ERROR_NOT_FOUND;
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

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                        unsigned z, unsigned shared_bytes, CUstream stream, void** arguments, void**) {
  return launch("launch", function, {grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, nullptr, 0}, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
#ifdef CUBIN_OLD_DRIVER
  if (config->attrs->id == CU_LAUNCH_ATTRIBUTE_PRIORITY) return CUDA_ERROR_NOT_SUPPORTED;
#endif
  return launch("launch with " + std::to_string(config->numAttrs), function, *config, arguments);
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
  return index < parameter_sizes.size() ? give(size, parameter_sizes[index]) : CUDA_ERROR_INVALID_VALUE;
}
#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
