#include "emulator/stacks.hpp"

#include <algorithm>

namespace cubin::emulator {

void Stacks::renew(std::uint32_t kernel_frame_size) {
  constexpr std::uint64_t kRoomForCalls = std::uint64_t{256} << 10;
  limit_ = kernel_frame_size + kRoomForCalls;
  tops_.fill(0);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    calls_[lane].clear();
    if (kernel_frame_size != 0) push(lane, kernel_frame_size, 1);
  }
}

std::optional<std::uint32_t> Stacks::push(unsigned lane, std::uint64_t size, std::uint32_t alignment) {
  const std::uint64_t offset = align_up(tops_[lane], alignment);
  if (size > limit_ || offset + size > limit_) return std::nullopt;
  if (offset + size > capacity_) {
    const auto larger = static_cast<std::uint32_t>(align_up(std::max<std::uint64_t>(offset + size, 2 * capacity_), 64));
    Storage moved(larger * kWarpSize);
    for (unsigned each = 0; each < kWarpSize; ++each) moved.copy(each * larger, storage_, bottom(each), tops_[each]);
    storage_ = std::move(moved);
    capacity_ = larger;
    for (unsigned each = 0; each < kWarpSize; ++each) bottoms_[each] = each * capacity_;
  }
  poisoner_.fill(storage_, bottom(lane) + tops_[lane], offset + size - tops_[lane]);
  tops_[lane] = static_cast<std::uint32_t>(offset + size);
  return static_cast<std::uint32_t>(offset);
}

void Stacks::add_to(StateHash& hash) const {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    hash.add_all(ByteView(storage_.values() + bottom(lane), tops_[lane]));
    hash.add_all(calls_[lane]);
  }
}

}  // namespace cubin::emulator
