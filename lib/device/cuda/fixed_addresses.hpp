#pragma once

#include <cuda.h>

#include <map>

#include "device/device.hpp"

namespace cubin::device {

/// Places buffers at the addresses that they ask for. It must outlive them.
class FixedAddresses {
 public:
  /// For use on this stream, which belongs to this GPU. Throws `unsupported` if the addresses are taken.
  std::unique_ptr<Memory> allocate(Address address, std::uint64_t size, CUdevice gpu, CUstream stream);

 private:
  class Block;
  class FixedMemory;

  std::map<Address, std::weak_ptr<Block>> blocks_;  // Neighbours share them.
  std::map<Address, Address> taken_;                // Each buffer's end, by its start.
};

}  // namespace cubin::device
