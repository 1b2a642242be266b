#include "launcher/backend.hpp"
#include "launcher/driver.hpp"

namespace cubin {
namespace {

class DriverBackend final : public detail::Backend {
 public:
  CUresult load(CUlibrary& library, const void* image, detail::JitLog& log) const override {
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
    if (detail::needs_extended_launch(config)) {
      const detail::ExtendedConfig extended(config);
      return api_.cuLaunchKernelEx(&extended, function, arguments, nullptr);
    }
    const Dim3& grid = config.grid;
    const Dim3& block = config.block;
    return api_.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, config.shared_bytes,
                               config.stream, arguments, nullptr);
  }

  [[nodiscard]] detail::ErrorWords words_for(CUresult result) const override { return words_of(api_, result); }

 private:
  const detail::Driver& api_ = detail::driver();
};

}  // namespace

const detail::Backend& driver_api() {
  static const DriverBackend backend;
  return backend;
}

}  // namespace cubin
