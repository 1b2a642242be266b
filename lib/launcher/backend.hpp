// The seam between the launcher and CUDA's two APIs: the calls that load and launch. The APIs share their handles,
// contexts and error numbers, so what only asks about a kernel or a GPU goes to the driver under both.
#pragma once

#include <cuda.h>

#include <array>

#include "cubin/launcher.hpp"

namespace cubin::detail {

/// Where the PTX compiler writes its errors. CUDA keeps pointers to all of it for as long as it may compile.
struct JitLog {
  std::array<char, 8192> text{};
  std::array<CUjit_option, 2> options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{text.data(),
                              reinterpret_cast<void*>(text.size() - 1)};  // NOLINT(performance-no-int-to-ptr)
};

/// Either may be null.
struct ErrorWords {
  const char* name = nullptr;
  const char* text = nullptr;
};

/// The extended launch call costs more, so it is used only for what the plain one cannot say.
inline bool needs_extended_launch(const LaunchConfig& config) {
  return config.cluster || config.cooperative || config.dependent || config.priority;
}

/// A config as the extended launch call takes it.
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
  [[nodiscard]] virtual ErrorWords words_for(CUresult result) const = 0;

 protected:
  ~Backend() = default;  // Not virtual: a backend has nothing to destroy, and so still works while the process exits.
};

}  // namespace cubin::detail
