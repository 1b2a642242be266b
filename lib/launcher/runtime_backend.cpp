// All of cubin::launcher_runtime.
#include <cuda_runtime_api.h>

#include "launcher/backend.hpp"

namespace cubin {
namespace {

// CUDA defines these alike, down to the numbers.
static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(cudaLaunchAttribute, val) == offsetof(CUlaunchAttribute, value));
static_assert(int{cudaLaunchAttributeClusterDimension} == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
static_assert(int{cudaLaunchAttributeCooperative} == CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
static_assert(int{cudaLaunchAttributeProgrammaticStreamSerialization} ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(int{cudaLaunchAttributePriority} == CU_LAUNCH_ATTRIBUTE_PRIORITY);
static_assert(int{cudaJitErrorLogBuffer} == CU_JIT_ERROR_LOG_BUFFER);
static_assert(int{cudaJitErrorLogBufferSizeBytes} == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);

/// The error becomes an exception, so the program's next cudaGetLastError should not report it again.
CUresult taken(cudaError_t error) {
  if (error != cudaSuccess) static_cast<void>(cudaGetLastError());
  return static_cast<CUresult>(error);
}

class RuntimeBackend final : public detail::Backend {
 public:
  CUresult load(CUlibrary& library, const void* image, detail::JitLog& log) const override {
    return taken(cudaLibraryLoadData(&library, image, reinterpret_cast<cudaJitOption*>(log.options.data()),
                                     log.values.data(), static_cast<unsigned>(log.options.size()), nullptr, nullptr,
                                     0));
  }

  void unload(CUlibrary library) const override { taken(cudaLibraryUnload(library)); }

  CUresult find_kernel(CUkernel& kernel, CUlibrary library, const char* symbol) const override {
    return taken(cudaLibraryGetKernel(&kernel, library, symbol));
  }

  CUresult find_global(Global& global, CUlibrary library, const char* symbol) const override {
    void* address = nullptr;
    const cudaError_t error = cudaLibraryGetGlobal(&address, &global.size, library, symbol);
    global.address = reinterpret_cast<std::uintptr_t>(address);
    return taken(error);
  }

  CUresult launch(CUkernel kernel, const LaunchConfig& config, void** arguments) const override {
    const dim3 grid(config.grid.x, config.grid.y, config.grid.z);
    const dim3 block(config.block.x, config.block.y, config.block.z);
    if (!detail::needs_extended_launch(config)) {
      return taken(cudaLaunchKernel(kernel, grid, block, arguments, config.shared_bytes, config.stream));
    }
    const detail::ExtendedConfig extended(config);
    const cudaLaunchConfig_t same{grid,
                                  block,
                                  config.shared_bytes,
                                  config.stream,
                                  reinterpret_cast<cudaLaunchAttribute*>(extended.attrs),
                                  extended.numAttrs};
    return taken(cudaLaunchKernelExC(&same, kernel, arguments));
  }

  [[nodiscard]] detail::ErrorText describe(CUresult result) const override {
    const auto error = static_cast<cudaError_t>(result);
    return {cudaGetErrorName(error), cudaGetErrorString(error)};
  }
};

}  // namespace

const detail::Backend& runtime_api() {
  static const RuntimeBackend backend;
  return backend;
}

}  // namespace cubin
