// The calls that load and launch, implemented once for CUDA's driver API and once for its runtime API. The two share
// handles, contexts and error numbers, so queries about a kernel or a GPU always go to the driver.
#pragma once

#include <cuda.h>

#include <array>

#include "cubin/launcher.hpp"

namespace cubin::detail {

/// The buffer for the PTX compiler's errors. CUDA keeps pointers into this for as long as it may compile the module.
struct JitLog {
  std::array<char, 8192> text{};
  std::array<CUjit_option, 2> options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{text.data(),
                              reinterpret_cast<void*>(text.size() - 1)};  // NOLINT(performance-no-int-to-ptr)
};

/// An error's name and description. Either may be null.
struct ErrorText {
  const char* name = nullptr;
  const char* text = nullptr;
};

/// cuLaunchKernelEx costs more than cuLaunchKernel, so it is used only for launches with attributes.
inline bool needs_extended_launch(const LaunchConfig& config) {
  return config.cluster || config.cooperative || config.dependent || config.priority;
}

/// A LaunchConfig in the form that cuLaunchKernelEx takes.
class ExtendedConfig : public CUlaunchConfig {
 public:
  explicit ExtendedConfig(const LaunchConfig& config)
      : CUlaunchConfig{config.grid.x,  config.grid.y,       config.grid.z, config.block.x, config.block.y,
                       config.block.z, config.shared_bytes, config.stream, nullptr,        0} {
    attrs = attributes_.data();
    if (const auto& size = config.cluster)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {size->x, size->y, size->z};
    if (config.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (config.dependent)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    if (config.priority) add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *config.priority;
  }
  ExtendedConfig(const ExtendedConfig&) = delete;
  ExtendedConfig& operator=(const ExtendedConfig&) = delete;

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_.at(numAttrs++);
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 4> attributes_{};
};

class Backend {
 public:
  virtual CUresult load(CUlibrary& library, const void* image, JitLog& log) const = 0;
  virtual void unload(CUlibrary library) const = 0;
  virtual CUresult find_kernel(CUkernel& kernel, CUlibrary library, const char* symbol) const = 0;
  virtual CUresult find_global(Global& global, CUlibrary library, const char* symbol) const = 0;
  virtual CUresult launch(CUkernel kernel, const LaunchConfig& config, void** arguments) const = 0;
  [[nodiscard]] virtual ErrorText describe(CUresult result) const = 0;

 protected:
  ~Backend() = default;  // Not virtual: a backend has nothing to destroy, and so still works while the process exits.
};

}  // namespace cubin::detail
