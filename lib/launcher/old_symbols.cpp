// Functions that the public header no longer calls. The shared library keeps them for programs linked earlier.
#include <new>

#include "cubin/launcher.hpp"

namespace cubin {

/// Module(const void*, size_t), from before it took an Api.
CUBIN_API void construct_module(Module* module, const void* image, std::size_t size) __asm__("_ZN5cubin6ModuleC1EPKvm");
CUBIN_API void construct_base_module(Module* module, const void* image,
                                     std::size_t size) __asm__("_ZN5cubin6ModuleC2EPKvm");

void construct_module(Module* module, const void* image, std::size_t size) {
  new (module) Module(image, size, driver_api);
}

void construct_base_module(Module* module, const void* image, std::size_t size) {
  construct_module(module, image, size);
}

void Kernel::check_arguments(const std::size_t* sizes, std::size_t count) const {
  check_arguments(sizes, count, nullptr);
}

}  // namespace cubin
