#pragma once

#include "check/bound_arguments.hpp"
#include "check/data_owner.hpp"
#include "result/watchdog.hpp"

namespace cubin::check {

/// A plan that is ready to launch on a device: modules in their initial state, buffers filled, arguments bound.
class Execution {
 public:
  /// `number` selects the poison. `program` has the case's data kernels, if it has any.
  Execution(const plan::Plan& plan, unsigned number, DeviceSession& session,
            const std::optional<device_data::Program>& program);

  [[nodiscard]] const DataOwner& data() const { return *data_; }

  /// Queues one of the plan's launches, `count` times. The first call may wait for earlier launches, to read the
  /// buffers that this one takes by value or as textures.
  void queue(std::size_t launch, std::uint64_t count);

  /// Runs all launches to their end, and returns the data to be judged. Throws if a kernel faults. If one hangs, the
  /// watchdog reports `so_far` with a timeout added.
  std::unique_ptr<DataOwner> run(Watchdog& watchdog, const Result& so_far) &&;

 private:
  const plan::Plan& plan_;
  device::Device& device_;
  device::Conditions conditions_;
  std::unique_ptr<DataOwner> data_;       // It keeps the modules loaded.
  std::vector<device::Kernel*> kernels_;  // One for each launch, as are the arguments.
  std::vector<BoundArguments> arguments_;
};

}  // namespace cubin::check
