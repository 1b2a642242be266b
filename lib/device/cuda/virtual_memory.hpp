#pragma once

#include <cuda.h>

#include "device/device.hpp"

namespace cubin::device {

/// A reserved range of a GPU's addresses, and the memory that is mapped into it.
class VirtualMemory : public Resource {
 public:
  /// The driver may pass over `wanted_start`, which is 0 for any. The memory is for use on this stream.
  VirtualMemory(std::uint64_t size, Address wanted_start, CUdevice gpu, CUstream stream);
  ~VirtualMemory() override;

  /// Sizes and addresses are multiples of this.
  static std::uint64_t page_bytes(CUdevice gpu);

  [[nodiscard]] Address start() const { return start_; }

  /// Maps the same new memory at each of the addresses.
  void map(std::uint64_t size, const std::vector<Address>& addresses);

 private:
  CUdevice gpu_;
  CUstream stream_;
  CUdeviceptr start_ = 0;
  std::uint64_t size_;
  std::vector<std::pair<Address, std::uint64_t>> mappings_;
};

}  // namespace cubin::device
