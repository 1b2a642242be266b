#include "device/memory_pool.hpp"

#include <bit>

#include "support/error.hpp"

namespace cubin::device {
namespace {

constexpr std::uint64_t kPageBytes = std::uint64_t{2} << 20;  // Drivers map no less.

}  // namespace

class MemoryPool::PooledMemory final : public Memory {
 public:
  PooledMemory(MemoryPool& pool, Block block, Address start, std::uint64_t margin)
      : pool_(pool), block_(std::move(block)), start_(start), margin_(margin) {}
  ~PooledMemory() override { pool_.recycle(block_, start_); }

  [[nodiscard]] Address address() const override { return start_ + margin_; }

 private:
  MemoryPool& pool_;
  Block block_;
  Address start_;
  std::uint64_t margin_;
};

MemoryPool::~MemoryPool() {
  staging_.reset();
  release_idle();
}

std::unique_ptr<Memory> MemoryPool::allocate(const Allocation& wanted) {
  if (is_exact_) {
    const Block exact{std::max<std::uint64_t>(wanted.size, 1), wanted.kind};  // A driver allocates no empty block.
    return std::make_unique<PooledMemory>(*this, exact, take(exact, wanted.size), 0);
  }
  const std::uint64_t size = wanted.size + 2 * wanted.margin;
  const Block block{size < kPageBytes ? std::bit_ceil(size) : align_up(size, kPageBytes), wanted.kind};
  return std::make_unique<PooledMemory>(*this, block, take(block, wanted.size), wanted.margin);
}

std::span<std::uint8_t> MemoryPool::staging() {
  if (!staging_) staging_ = allocate({.name = "", .size = kStagingBytes, .kind = MemoryKind::pinned});
  return {pointer_at(staging_->address()), kStagingBytes};
}

Address MemoryPool::take(Block block, std::uint64_t wanted_size) {
  const auto [size, kind] = block;
  // Idle blocks take at most an eighth. The rest is left for modules, for kernels' stacks and heaps, and for other
  // programs.
  if (!most_idle_bytes_) most_idle_bytes_ = allocator_->amounts().total / 8;
  if (const auto found = idle_.find(block); found != idle_.end()) {
    idle_bytes_ -= size;
    return idle_.extract(found).mapped();
  }
  if (size >= kPageBytes) release_idle(kPageBytes);  // The sizes have changed.
  if (const std::optional<Address> address = allocator_->acquire(kind, size)) return *address;
  release_idle();
  if (const std::optional<Address> address = allocator_->acquire(kind, size)) return *address;
  if (kind == MemoryKind::pinned) unsupported("the host has no room for {} bytes of pinned memory", wanted_size);
  const auto [free, total] = allocator_->amounts();
  unsupported("the GPU has no room for {} bytes; {} of its {} are free", wanted_size, free, total);
}

void MemoryPool::recycle(Block block, Address start) noexcept {
  const auto [size, kind] = block;
  if (is_exact_ || idle_bytes_ + size > most_idle_bytes_) return allocator_->release(kind, start);
  idle_bytes_ += size;
  idle_.emplace(block, start);
}

void MemoryPool::release_idle(std::uint64_t least_size) {
  for (auto idle = idle_.lower_bound({least_size, MemoryKind()}); idle != idle_.end(); idle = idle_.erase(idle)) {
    const auto [size, kind] = idle->first;
    allocator_->release(kind, idle->second);
    idle_bytes_ -= size;
  }
}

}  // namespace cubin::device
