#include "launcher/driver.hpp"

#include "support/format.hpp"
#include "support/shared_library.hpp"

namespace cubin::detail {
namespace {

ErrorKind kind_of(CUresult result) {
  constexpr int kTensorMemoryLeak = 721;  // Headers before CUDA 12.8 have no name for it.
  switch (static_cast<int>(result)) {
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
    case kTensorMemoryLeak:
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
  CUBIN_VIRTUAL_MEMORY_DRIVER_FUNCTIONS(CUBIN_FIND)
#undef CUBIN_REQUIRE
#undef CUBIN_FIND
  api.elapsed_time = library.find<decltype(api.elapsed_time)>("cuEventElapsedTime");
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    throw cuda_error(result, error_text(api, result), "the NVIDIA driver is installed but cannot start");
  }
  return api;
}

class DriverBackend final : public Backend {
 public:
  CUresult load(CUlibrary& library, const void* image, JitLog& log) const override {
    return api_.cuLibraryLoadData(&library, image, log.options.data(), log.values.data(),
                                  static_cast<unsigned>(log.options.size()), nullptr, nullptr, 0);
  }

  void unload(CUlibrary library) const override { api_.cuLibraryUnload(library); }

  CUresult find_kernel(CUkernel& kernel, CUlibrary library, const char* symbol) const override {
    return api_.cuLibraryGetKernel(&kernel, library, symbol);
  }

  CUresult find_global(Global& global, CUlibrary library, const char* symbol) const override {
    CUdeviceptr address = 0;
    const CUresult result = api_.cuLibraryGetGlobal(&address, &global.size, library, symbol);
    global.address = address;
    return result;
  }

  CUresult launch(CUkernel kernel, const LaunchConfig& config, void** arguments) const override {
    auto* const function = reinterpret_cast<CUfunction>(kernel);  // The launch calls take either handle.
    if (needs_extended_launch(config)) {
      const ExtendedConfig extended(config);
      return api_.cuLaunchKernelEx(&extended, function, arguments, nullptr);
    }
    const Dim3& grid = config.grid;
    const Dim3& block = config.block;
    return api_.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, config.shared_bytes,
                               config.stream, arguments, nullptr);
  }

  [[nodiscard]] ErrorText describe(CUresult result) const override { return error_text(api_, result); }

 private:
  const Driver& api_ = driver();
};

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

ErrorText error_text(const Driver& api, CUresult result) {
  ErrorText error;
  api.cuGetErrorName(result, &error.name);
  api.cuGetErrorString(result, &error.text);
  return error;
}

CudaError cuda_error(CUresult result, ErrorText error, std::string_view failed_action, std::string_view details) {
  const auto code = static_cast<int>(result);
  return {kind_of(result),
          formatted("{}: {} ({}): {}{}{}", failed_action, error.name != nullptr ? error.name : "CUDA error", code,
                    error.text != nullptr ? error.text : "no description", details.empty() ? "" : "\n", details),
          code};
}

}  // namespace cubin::detail

namespace cubin {

const detail::Backend& driver_api() {
  static const detail::DriverBackend backend;
  return backend;
}

}  // namespace cubin
