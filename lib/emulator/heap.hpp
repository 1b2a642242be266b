#pragma once

#include <map>

#include "emulator/memory.hpp"

namespace cubin::emulator {

/// What a kernel's malloc hands out: 8 MiB, as on a GPU. It is one region, so overruns within it are not seen.
class Heap {
 public:
  explicit Heap(Memory& memory) : storage_(memory, {"the heap", kSize}) {}

  /// 0 if there is no room.
  std::uint64_t allocate(std::uint64_t size) {
    if (size > kSize) return 0;
    size = align_up(std::max<std::uint64_t>(size, 1), 16);
    const auto after_last = used_.empty() ? 0 : used_.rbegin()->first + used_.rbegin()->second;
    const std::uint64_t offset = after_last + size <= kSize ? after_last : first_gap(size);
    if (offset + size > kSize) return 0;
    used_[offset] = size;
    return storage_.address() + offset;
  }

  /// False if the address is not one that allocate() gave.
  bool release(std::uint64_t address) { return used_.erase(address - storage_.address()) != 0; }

 private:
  static constexpr std::uint64_t kSize = std::uint64_t{8} << 20;

  [[nodiscard]] std::uint64_t first_gap(std::uint64_t size) const {
    std::uint64_t offset = 0;
    for (const auto& [start, length] : used_) {
      if (start - offset >= size) break;
      offset = start + length;
    }
    return offset;
  }

  Memory::Allocation storage_;
  std::map<std::uint64_t, std::uint64_t> used_;  // Sizes, by offset.
};

}  // namespace cubin::emulator
