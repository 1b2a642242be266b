// The elements that have kept their poison in every trial so far. Only those are unwritten: in any one trial, a kernel
// may have written the very value that an element held.
#pragma once

#include "data/fill.hpp"
#include "device_data/device_data.hpp"

namespace cubin::runner {

/// Each trial's share is kept where that trial's data is.
class Leftovers {
 public:
  Leftovers(const plan::Plan& plan, device::Device& device)
      : plan_(plan), device_(device), buffers_(plan.buffers.size()) {}

  /// With what one trial left in a poisoned buffer. Empty flags are none.
  void narrow(std::size_t buffer, const data::Flags& holds_poison);
  void narrow(std::size_t buffer, device_data::DeviceData& trial);

  /// Throws device_data::Doubt if any trial's share is on the host.
  [[nodiscard]] device::Address on_device(std::size_t buffer) const;
  [[nodiscard]] data::Flags on_host(std::size_t buffer) const;

 private:
  struct Shares {
    std::unique_ptr<device::Memory> on_device;
    std::optional<data::Flags> on_host;
  };

  const plan::Plan& plan_;
  device::Device& device_;
  std::vector<Shares> buffers_;
};

}  // namespace cubin::runner
