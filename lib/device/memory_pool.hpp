// A GPU's memory, kept for reuse: a driver takes far longer to map a block than to fill it.
#pragma once

#include <map>

#include "device/device.hpp"

namespace cubin::device {

/// What a pool needs of a driver.
class Allocator : public Resource {
 public:
  struct Amounts {
    std::uint64_t free = 0;
    std::uint64_t total = 0;
  };

  /// Empty if there is no room.
  virtual std::optional<Address> acquire(MemoryKind kind, std::uint64_t size) = 0;
  virtual void release(MemoryKind kind, Address address) noexcept = 0;
  virtual Amounts amounts() = 0;
};

/// Blocks are not cleared, since every user fills what it gets. The pool must outlive the memory that it hands out.
class MemoryPool : public Resource {
 public:
  /// An exact pool gives each request a new block of its very size, with no margin.
  explicit MemoryPool(std::unique_ptr<Allocator> allocator, bool is_exact = false)
      : allocator_(std::move(allocator)), is_exact_(is_exact) {}
  ~MemoryPool() override;

  std::unique_ptr<Memory> allocate(const Allocation& wanted);
  std::span<std::uint8_t> staging();

  /// Gives unused blocks back to the driver.
  void release_idle(std::uint64_t least_size = 0);

 private:
  class PooledMemory;
  using Block = std::pair<std::uint64_t, MemoryKind>;  // Its size, and where it is.

  Address take(Block block, std::uint64_t wanted_size);
  void recycle(Block block, Address start) noexcept;

  std::unique_ptr<Allocator> allocator_;
  bool is_exact_;
  std::multimap<Block, Address> idle_;
  std::uint64_t idle_bytes_ = 0;
  std::optional<std::uint64_t> most_idle_bytes_;
  std::unique_ptr<Memory> staging_;
};

}  // namespace cubin::device
