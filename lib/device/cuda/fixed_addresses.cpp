#include "device/cuda/fixed_addresses.hpp"

#include "device/cuda/virtual_memory.hpp"
#include "support/error.hpp"

namespace cubin::device {

/// The driver reserves addresses in units of this size, so a smaller request beside an earlier one may be refused.
class FixedAddresses::Block : public VirtualMemory {
 public:
  static constexpr std::uint64_t kBytes = std::uint64_t{32} << 20;

  Block(Address start, CUdevice gpu, CUstream stream) : VirtualMemory(kBytes, start, gpu, stream) {
    if (this->start() != start)
      unsupported("this process has something else at {:#x}; addresses differ between runs, so try again", start);
    map(kBytes, {start});
  }
};

class FixedAddresses::FixedMemory final : public Memory {
 public:
  FixedMemory(FixedAddresses& owner, Address address, Address end, std::vector<std::shared_ptr<Block>> blocks)
      : owner_(owner), address_(address), blocks_(std::move(blocks)) {
    owner_.taken_[address] = end;
  }
  ~FixedMemory() override { owner_.taken_.erase(address_); }

  [[nodiscard]] Address address() const override { return address_; }

 private:
  FixedAddresses& owner_;
  Address address_;
  std::vector<std::shared_ptr<Block>> blocks_;
};

std::unique_ptr<Memory> FixedAddresses::allocate(Address address, std::uint64_t size, CUdevice gpu, CUstream stream) {
  const Address end = address + std::max<std::uint64_t>(size, 1);
  if (const auto after = taken_.lower_bound(end); after != taken_.begin() && std::prev(after)->second > address)
    unsupported("another buffer is at {:#x}", std::prev(after)->first);
  std::vector<std::shared_ptr<Block>> blocks;
  for (Address start = address - address % Block::kBytes; start < end; start += Block::kBytes) {
    std::shared_ptr<Block> block = blocks_[start].lock();
    if (!block) blocks_[start] = block = std::make_shared<Block>(start, gpu, stream);
    blocks.push_back(std::move(block));
  }
  return std::make_unique<FixedMemory>(*this, address, end, std::move(blocks));
}

}  // namespace cubin::device
