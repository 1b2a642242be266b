#pragma once

#include <algorithm>
#include <span>

#include "emulator/lanes.hpp"
#include "emulator/unset/sources.hpp"

namespace cubin::emulator {

inline constexpr std::size_t kMaxAccessBytes = 32;
inline constexpr std::uint8_t kPieceBytes = 16;  ///< The unit in which large copies are made (AsyncCopy::issuers).

/// What the lanes of one access load or store: the access's size in bytes for each lane, lane after lane.
struct Payload {
  using Buffer = std::array<std::uint8_t, kWarpSize * kMaxAccessBytes>;

  alignas(16) Buffer values;
  Mask unset_lanes = 0;  ///< The lanes with any unset bit. If there are none, the arrays below are not filled.
  Buffer unset;
  PerLane<UnsetSource> sources;

  /// `bits` are the unset bits of some of the lane's bytes, which are at `offset` of the payload.
  void add_unset(unsigned lane, std::size_t offset, std::span<const std::uint8_t> bits, const UnsetSource& source) {
    if (unset_lanes == 0) {
      unset.fill(0);
      sources.fill(source);  // ldmatrix moves bytes to other lanes.
    }
    std::copy(bits.begin(), bits.end(), &unset[offset]);
    sources[lane] = source;
    unset_lanes |= bit_of(lane);
  }
};

}  // namespace cubin::emulator
