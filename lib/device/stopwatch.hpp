// Times work on a GPU, by the GPU's own clock.
#pragma once

#include <functional>
#include <memory>

#include "device/resource.hpp"

namespace cubin::device {

/// Queues copies or launches on the device.
using Queueing = std::function<void()>;

/// Work that has been recorded, so that the host takes no part in running it again.
class Recording : public Resource {
 public:
  /// Runs it, and returns the seconds of its timed part.
  virtual double replay() = 0;
};

/// In both functions, `prepare` runs before `work` and is not timed.
class Stopwatch : public Resource {
 public:
  /// Seconds, with nothing of the work's data in the L2 cache.
  virtual double time_cold(const Queueing& prepare, const Queueing& work) = 0;

  virtual std::unique_ptr<Recording> record(const Queueing& prepare, const Queueing& work) = 0;

  /// In bytes a second, from the memory's clock and width.
  [[nodiscard]] virtual double peak_bandwidth() const = 0;
};

}  // namespace cubin::device
