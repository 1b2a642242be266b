#include "launcher/context.hpp"

#include <set>

#include "support/error.hpp"

namespace cubin {
namespace {

using detail::check;
using detail::driver;

CUcontext current_context() {
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "cannot get the current context");
  return context;
}

CUdevice device_at(int ordinal) {
  if (const int count = device_count(); ordinal < 0 || ordinal >= count) {
    unsupported("there is no cuda:{}: the driver sees {}", ordinal, counted(static_cast<std::uint64_t>(count), "GPU"));
  }
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "cannot get the GPU");
  return device;
}

/// One reference to each primary context is never released: the last release would destroy all its allocations.
CUcontext primary_context(CUdevice device) {
  static std::mutex lock;
  static auto& kept = *new std::set<CUdevice>;  // Never destroyed, as other threads may launch during exit.
  CUcontext context = nullptr;
  if (const CUresult result = driver().cuDevicePrimaryCtxRetain(&context, device); result != CUDA_SUCCESS) {
    check(result, formatted("cannot use GPU {}", device));
  }
  const std::scoped_lock locked(lock);
  if (!kept.insert(device).second) driver().cuDevicePrimaryCtxRelease(device);
  return context;
}

}  // namespace

void detail::use_primary_context(int ordinal) {
  check(driver().cuCtxSetCurrent(primary_context(device_at(ordinal))), "cannot change the current GPU");
}

CUcontext detail::ensure_context() {
  if (CUcontext context = current_context()) return context;
  use_primary_context(0);
  return current_context();
}

unsigned detail::device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device), "cannot query the GPU");
  return static_cast<unsigned>(value);
}

detail::StreamScope::StreamScope(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    ensure_context();
  } else {
    CUcontext wanted = nullptr;
    check(driver().cuStreamGetCtx(stream, &wanted), "cannot get the stream's context");
    if (CUcontext current = current_context(); current != wanted) {
      check(driver().cuCtxSetCurrent(wanted), "cannot change to the stream's context");
      previous_ = current;
    }
  }
  const CUresult result = driver().cuCtxGetDevice(&device_);
  if (result != CUDA_SUCCESS && previous_) driver().cuCtxSetCurrent(*previous_);
  check(result, "cannot get the current GPU");
}

detail::StreamScope::~StreamScope() {
  if (previous_) driver().cuCtxSetCurrent(*previous_);
}

int device_count() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "cannot count the GPUs");
  return count;
}

int current_device() {
  CUdevice device = 0;
  if (current_context() != nullptr) check(driver().cuCtxGetDevice(&device), "cannot get the current GPU");
  return device;
}

DeviceInfo device_info(int ordinal) {
  const CUdevice device = device_at(ordinal);
  const auto attribute = [device](CUdevice_attribute which) { return detail::device_attribute(device, which); };
  std::array<char, 256> name{};
  std::size_t memory = 0;
  check(driver().cuDeviceGetName(name.data(), static_cast<int>(name.size()), device), "cannot query the GPU");
  check(driver().cuDeviceTotalMem(&memory, device), "cannot query the GPU");
  return {.ordinal = ordinal,
          .name = name.data(),
          .sm = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .max_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .memory_bytes = memory};
}

DeviceGuard::DeviceGuard(int ordinal) : previous_(current_context()) { detail::use_primary_context(ordinal); }

DeviceGuard::~DeviceGuard() { driver().cuCtxSetCurrent(previous_); }

}  // namespace cubin
