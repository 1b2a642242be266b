#include "runner/leftovers.hpp"

#include "device/transfer.hpp"

namespace cubin::runner {
namespace {

data::Flags in_both(data::Flags flags, const std::optional<data::Flags>& others) {
  if (!others) return flags;
  if (others->empty()) return {};
  for (std::size_t index = 0; index < flags.size(); ++index) flags[index] &= (*others)[index];
  return flags;
}

}  // namespace

void Leftovers::narrow(std::size_t buffer, const data::Flags& holds_poison) {
  buffers_[buffer].on_host = in_both(holds_poison, buffers_[buffer].on_host);
}

void Leftovers::narrow(std::size_t buffer, device_data::DeviceData& trial) {
  std::unique_ptr<device::Memory>& flags = buffers_[buffer].on_device;
  const bool is_first = !flags;
  if (is_first) flags = device_data::allocate_scratch(device_, plan_.buffers[buffer].layout.count);
  trial.mark_poison(buffer, flags->address(), is_first);
}

device::Address Leftovers::on_device(std::size_t buffer) const {
  if (buffers_[buffer].on_host) throw device_data::Doubt();
  return buffers_[buffer].on_device->address();
}

data::Flags Leftovers::on_host(std::size_t buffer) const {
  const Shares& shares = buffers_[buffer];
  if (!shares.on_device) return shares.on_host.value();
  return in_both(device::download(device_, shares.on_device->address(), plan_.buffers[buffer].layout.count),
                 shares.on_host);
}

}  // namespace cubin::runner
