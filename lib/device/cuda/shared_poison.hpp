#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// Fills the shared memory of every multiprocessor, which keeps what one kernel leaves for the next.
class SharedPoison {
 public:
  explicit SharedPoison(const Properties& gpu) : gpu_(gpu) {}

  /// As Conditions::poison does.
  void select(unsigned poison) { poison_ = poison; }

  /// Queues the fill. It does nothing if the driver cannot compile PTX, which a case of cubins does not need.
  void fill(CUstream_st* stream);

 private:
  const Properties& gpu_;
  unsigned poison_ = 0;
  bool has_tried_loading_ = false;
  std::optional<cubin::Kernel> kernel_;
};

}  // namespace cubin::device
