#include "recorder/driver.hpp"

#include "support/error.hpp"
#include "support/shared_library.hpp"

namespace cubin::recorder {

const Driver& driver() {
  static const Driver api = [] {
    const SharedLibrary library({"libcuda.so.1"}, "the NVIDIA driver cannot be loaded:");
    Driver found;
#define CUBIN_REQUIRE(function) found.function = library.require<decltype(found.function)>(CUBIN_SYMBOL_NAME(function));
    CUBIN_RECORDER_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
    found.library_of_kernel = library.require<decltype(found.library_of_kernel)>("cuKernelGetLibrary");
    return found;
  }();
  return api;
}

std::string_view name_of(CUresult result) {
  const char* name = nullptr;
  return driver().cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

void check(CUresult result, std::string_view failed_action) {
  if (result != CUDA_SUCCESS) unsupported("{}: {}", failed_action, name_of(result));
}

}  // namespace cubin::recorder
