#include "launcher/driver.hpp"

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

Driver load_driver() {
  const SharedLibrary library({kDriverLibrary}, "no NVIDIA driver is installed, or it cannot be loaded:");
  Driver api;
#define CUBIN_REQUIRE(function) api.function = library.require<decltype(api.function)>(CUBIN_SYMBOL_NAME(function));
#define CUBIN_FIND(function) api.function = library.find<decltype(api.function)>(CUBIN_SYMBOL_NAME(function));
  CUBIN_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
  CUBIN_OPTIONAL_DRIVER_FUNCTIONS(CUBIN_FIND)
  CUBIN_TEXTURE_DRIVER_FUNCTIONS(CUBIN_FIND)
#undef CUBIN_REQUIRE
#undef CUBIN_FIND
  api.elapsed_time = library.find<decltype(api.elapsed_time)>("cuEventElapsedTime");
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    throw cuda_error(result, words_of(api, result), "the NVIDIA driver is installed but cannot start");
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

ErrorWords words_of(const Driver& api, CUresult result) {
  ErrorWords words;
  api.cuGetErrorName(result, &words.name);
  api.cuGetErrorString(result, &words.text);
  return words;
}

CudaError cuda_error(CUresult result, ErrorWords words, std::string_view failed_action, std::string_view details) {
  const auto code = static_cast<int>(result);
  return {kind_of(result),
          formatted("{}: {} ({}): {}{}{}", failed_action, words.name != nullptr ? words.name : "CUDA error", code,
                    words.text != nullptr ? words.text : "no description", details.empty() ? "" : "\n", details),
          code};
}

}  // namespace cubin::detail
