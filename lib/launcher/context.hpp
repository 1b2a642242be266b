// Selects the context, and so the GPU, that work goes to. A CUdevice is the GPU's ordinal.
#pragma once

#include <optional>

#include "launcher/driver.hpp"

namespace cubin::detail {

/// Makes the GPU's primary context, which the CUDA runtime also uses, the calling thread's current one.
void use_primary_context(int ordinal);

/// The calling thread's context. A thread without one is given the first GPU's primary context.
CUcontext ensure_context();

unsigned device_attribute(CUdevice device, CUdevice_attribute attribute);

/// Makes a stream's context current until the end of the scope.
class StreamScope {
 public:
  explicit StreamScope(CUstream stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

  [[nodiscard]] CUdevice device() const { return device_; }

 private:
  std::optional<CUcontext> previous_;  // Empty if it was the current one already.
  CUdevice device_ = 0;
};

}  // namespace cubin::detail
