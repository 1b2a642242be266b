#include "launcher/driver.hpp"

#include "cubin/launcher.hpp"
#include "support/format.hpp"
#include "support/shared_library.hpp"

namespace cubin::detail {
namespace {

ErrorKind kind_of(CUresult result) {
  switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NOT_FOUND: return ErrorKind::invalid;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return ErrorKind::fault;
    default: return ErrorKind::unsupported;
  }
}

CudaError make_error(const Driver& api, CUresult result, std::string_view failed_action, std::string_view details) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &text);
  const auto code = static_cast<int>(result);
  return {kind_of(result),
          formatted("{}: {} ({}): {}{}{}", failed_action, name != nullptr ? name : "CUDA error", code,
                    text != nullptr ? text : "no description", details.empty() ? "" : "\n", details),
          code};
}

Driver load_driver() {
  const SharedLibrary library({kDriverLibrary}, "no NVIDIA driver is installed, or it cannot be loaded:");
  Driver api;
#define CUBIN_REQUIRE(function) api.function = library.require<decltype(api.function)>(CUBIN_SYMBOL_NAME(function));
#define CUBIN_FIND(function) api.function = library.find<decltype(api.function)>(CUBIN_SYMBOL_NAME(function));
  CUBIN_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
  CUBIN_OPTIONAL_DRIVER_FUNCTIONS(CUBIN_FIND)
#undef CUBIN_REQUIRE
#undef CUBIN_FIND
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    throw make_error(api, result, "the NVIDIA driver is installed but cannot start", {});
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

void throw_cuda_error(CUresult result, std::string_view failed_action, std::string_view details) {
  throw make_error(driver(), result, failed_action, details);
}

CUdevice use_primary_context(int ordinal) {
  const std::string failed_action = formatted("cannot use GPU {}", ordinal);
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&device, ordinal), failed_action);
  // Never released: the last release would destroy every allocation that the caller has made since.
  check(driver().cuDevicePrimaryCtxRetain(&context, device), failed_action);
  check(driver().cuCtxSetCurrent(context), failed_action);
  return device;
}

void ensure_context() {
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "cannot get the current context");
  if (context == nullptr) use_primary_context(0);
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device), "cannot query the GPU");
  return value;
}

}  // namespace cubin::detail
