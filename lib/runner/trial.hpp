#pragma once

#include "offload/device_data.hpp"
#include "runner/host_data.hpp"
#include "runner/watchdog.hpp"

namespace cubin::runner {

/// A plan on a device: its modules as they are when first loaded, and its buffers filled, ready to launch.
class Trial {
 public:
  /// `number` picks the poison. With a program, the device makes the data if it can, and the host then has none.
  Trial(const plan::Plan& plan, unsigned number, device::Device& device, const offload::Program* program = nullptr);

  [[nodiscard]] bool is_filled_on_device() const { return device_data_ != nullptr; }

  [[nodiscard]] const HostData& host() const { return host_; }

  /// Queues one of the plan's launches, `count` times.
  void queue(std::size_t launch, std::uint64_t count);

  /// Runs them all to their end. `so_far` is the result that a timeout is added to. A fault is thrown.
  void launch_all(Watchdog& watchdog, const Result& so_far);

  /// What a buffer holds now.
  [[nodiscard]] Bytes contents_of(std::size_t buffer) const;

  /// Brings back the guards, and the contents too if they are needed or the device cannot clear them.
  HostData collect(bool needs_contents) &&;

 private:
  void load_modules();
  void place(const plan::Buffer& buffer, HostBuffer& host);
  void fill(const offload::Program* program);
  void prepare_on_host();
  [[nodiscard]] std::vector<Bytes> with_addresses(const std::vector<plan::Argument>& arguments) const;
  [[nodiscard]] device::Address address_of(std::size_t index, const Guard& guard) const;
  [[nodiscard]] Bytes download(device::Address address, std::uint64_t size) const;

  const plan::Plan& plan_;
  unsigned number_;
  device::Device& device_;
  HostData host_;
  std::vector<std::unique_ptr<device::Module>> modules_;
  std::vector<std::unique_ptr<device::Kernel>> kernels_;
  std::vector<std::unique_ptr<device::Memory>> allocations_;
  std::unique_ptr<offload::DeviceData> device_data_;
  std::vector<std::vector<Bytes>> arguments_;  // Of each launch.
};

}  // namespace cubin::runner
