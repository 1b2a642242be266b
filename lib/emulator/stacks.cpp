#include "emulator/stacks.hpp"

#include <algorithm>

#include "numeric/layout.hpp"
#include "numeric/poison.hpp"

namespace cubin::emulator {

void poison(std::span<std::uint8_t> memory) {
  // f16 poison serves wider floats too: as their upper half, it makes them NaN or huge.
  static const auto pattern = [] {
    constexpr auto kType = numeric::ElementType::f16;
    std::array<std::uint8_t, 4096> bytes{};
    for (std::uint32_t index = 0; index < bytes.size() / 2; ++index)
      store_element(kType, bytes.data(), index, numeric::Poison{kType}.at(index));
    return bytes;
  }();
  for (std::size_t done = 0; done < memory.size(); done += pattern.size()) {
    std::memcpy(&memory[done], pattern.data(), std::min(pattern.size(), memory.size() - done));
  }
}

void Stacks::reset(std::uint32_t kernel_frame_size) {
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
    const std::size_t larger = align_up(std::max(offset + size, 2 * capacity_), 64);
    Bytes moved(larger * kWarpSize);
    for (unsigned each = 0; each < kWarpSize; ++each) std::copy_n(data(each), tops_[each], &moved[each * larger]);
    bytes_ = std::move(moved);
    capacity_ = larger;
  }
  poison({data(lane) + tops_[lane], data(lane) + offset + size});
  tops_[lane] = static_cast<std::uint32_t>(offset + size);
  return static_cast<std::uint32_t>(offset);
}

void Stacks::add_to(StateHash& hash) const {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    hash.add_all(ByteView(bytes_).subspan(lane * capacity_, tops_[lane]));
    hash.add_all(calls_[lane]);
  }
}

}  // namespace cubin::emulator
