#pragma once

#include "runner/bound_arguments.hpp"
#include "runner/leftovers.hpp"
#include "runner/verdict.hpp"
#include "runner/watchdog.hpp"
#include "runner/workbench.hpp"

namespace cubin::runner {

/// A plan on a device: its modules as they are when first loaded, and its buffers filled, ready to launch.
///
/// With a program, the device makes and judges the data, and the host has only the guards. Wherever the device is in
/// doubt, the host takes over.
class Trial {
 public:
  /// `number` picks the poison.
  Trial(const plan::Plan& plan, unsigned number, Workbench& workbench,
        const std::optional<device_data::Program>& program);

  [[nodiscard]] bool is_on_device() const { return device_data_ != nullptr; }
  [[nodiscard]] const HostData& host() const { return host_; }

  /// Queues one of the plan's launches, `count` times. The first time, this may wait for the launches before it, to
  /// read the buffers that it takes by value or as textures.
  void queue(std::size_t launch, std::uint64_t count);

  /// Runs them all to their end. `so_far` is the result that a timeout is added to. A fault is thrown.
  void launch_all(Watchdog& watchdog, const Result& so_far);

  // The rest is for after the launches, in this order.

  /// With `needs_contents`, the host takes over.
  void collect(bool needs_contents);
  /// Takes every element that holds its poison to be unwritten.
  Verdict judge();
  void narrow(Leftovers& leftovers);
  Verdict judge_with(const Leftovers& leftovers);

  /// Frees the device's memory, having brought the contents to the host.
  void hand_over();
  /// Frees it without that, after which nothing can be judged.
  void release();

 private:
  void place(const plan::Buffer& buffer, HostBuffer& host);
  void fill(const std::optional<device_data::Program>& program);
  void prepare_on_host();
  void download_contents();
  /// Does `work` if the data is on the device. False if it is not, or no longer is.
  bool try_on_device(const std::function<void()>& work);
  void for_poisoned(const std::function<void(std::size_t)>& visit) const;
  [[nodiscard]] device::Address address_of(std::size_t index, const Guard& guard) const;

  const plan::Plan& plan_;
  unsigned number_;
  Workbench& workbench_;
  device::Device& device_;
  HostData host_;
  std::vector<std::shared_ptr<plan::LoadedModule>> modules_;
  std::vector<device::Kernel*> kernels_;  // Of each launch.
  std::vector<std::unique_ptr<device::Memory>> allocations_;
  std::unique_ptr<device_data::DeviceData> device_data_;
  std::vector<BoundArguments> arguments_;  // Of each launch.
};

}  // namespace cubin::runner
