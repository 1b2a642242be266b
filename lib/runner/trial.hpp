#pragma once

#include "runner/host_data.hpp"
#include "runner/watchdog.hpp"

namespace cubin::runner {

/// A plan on a device: its modules as they are when first loaded, and its buffers filled, ready to launch.
class Trial {
 public:
  /// `number` picks the poison.
  Trial(const plan::Plan& plan, unsigned number, device::Device& device);

  [[nodiscard]] const HostData& host() const { return host_; }

  /// Queues one of the plan's launches, `count` times.
  void queue(std::size_t launch, std::uint64_t count);

  /// Runs them all to their end. `so_far` is the result that a timeout is added to. A fault is thrown.
  void launch_all(Watchdog& watchdog, const Result& so_far);

  /// What a buffer holds now.
  [[nodiscard]] Bytes contents_of(std::size_t buffer) const;

  /// Brings everything back to the host.
  HostData collect() &&;

 private:
  void load_modules();
  void place(const plan::Buffer& buffer, HostBuffer& host);
  void fill(unsigned number);
  [[nodiscard]] std::vector<Bytes> with_addresses(const std::vector<plan::Argument>& arguments) const;
  [[nodiscard]] device::Address address_of(std::size_t index, const Guard& guard) const;
  [[nodiscard]] Bytes download(device::Address address, std::uint64_t size) const;

  const plan::Plan& plan_;
  device::Device& device_;
  HostData host_;
  std::vector<std::unique_ptr<device::Module>> modules_;
  std::vector<std::unique_ptr<device::Kernel>> kernels_;
  std::vector<std::unique_ptr<device::Memory>> allocations_;
  std::vector<std::vector<Bytes>> arguments_;  // Of each launch.
};

}  // namespace cubin::runner
