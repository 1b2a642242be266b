// Which GPU work goes to. A CUdevice is the GPU's ordinal.
#pragma once

#include <optional>

#include "launcher/driver.hpp"

namespace cubin::detail {

/// Makes the GPU's primary context, which the CUDA runtime also uses, the calling thread's current one.
void use_primary_context(int ordinal);

/// The calling thread's context. One that has none is given the first GPU's.
CUcontext ensure_context();

unsigned device_attribute(CUdevice device, CUdevice_attribute attribute);

/// Makes current, for a scope, the context that work on a stream goes to.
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
