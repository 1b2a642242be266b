#pragma once

#include <map>

#include "device/transfer.hpp"
#include "expr/interpreter.hpp"

namespace cubin::device_data {

/// Lets the host's evaluator read a buffer that is on the device. It downloads only the pages that are read.
class DeviceReader final : public expr::ElementReader {
 public:
  DeviceReader(device::Device& device, const numeric::Layout& layout, device::Address initial, device::Address final)
      : device_(device), layout_(layout), initial_(initial), final_(final) {}

  [[nodiscard]] numeric::Number read(bool is_final, std::uint64_t index) const override {
    constexpr std::uint64_t kPageElements = 4096;
    constexpr std::size_t kMostPages = 1024;
    const std::uint64_t first = index - index % kPageElements;
    const unsigned size = size_of(layout_.type);
    const device::Address address = (is_final ? final_ : initial_) + first * size;
    if (pages_.size() == kMostPages) pages_.clear();
    Bytes& page = pages_[address];
    if (page.empty()) page = device::download(device_, address, std::min(kPageElements, layout_.count - first) * size);
    return numeric::decode(layout_.type, load_element(layout_.type, page.data(), index - first));
  }

 private:
  device::Device& device_;
  const numeric::Layout& layout_;
  device::Address initial_;
  device::Address final_;
  mutable std::map<device::Address, Bytes> pages_;
};

}  // namespace cubin::device_data
