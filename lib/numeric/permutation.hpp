// Shuffled integers as a pure function of a seed, a buffer's name and an index. As in random.hpp, stored specs rely on
// these exact bits.
#pragma once

#include "numeric/random.hpp"

namespace cubin::numeric {

/// Each `length` consecutive elements are 0 to length - 1, in an order of their own.
///
/// A Feistel network shuffles the numbers below a power of four. Applying it until the result is below `length` (cycle
/// walking) leaves a shuffle of those alone, so no element depends on another.
struct Permutation {
  std::uint64_t length = 1;

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t element(ElementType type, RandomStream stream, std::uint64_t index) const {
    const std::uint64_t key = RandomBits(stream, true, index / length).at(0);
    int half_width = 2;  // Narrower halves mix badly.
    while (low_bits(2 * half_width) < length - 1) ++half_width;
    std::uint64_t value = index % length;
    do {
      value = shuffled(value, key, half_width);
    } while (value >= length);
    return is_float(type) ? encode_float(type, static_cast<double>(value)) : value;
  }

 private:
  /// The halves are added, since with exclusive-or the network would give only even permutations.
  CUBIN_PORTABLE static std::uint64_t shuffled(std::uint64_t value, std::uint64_t key, int half_width) {
    constexpr std::uint64_t kRounds = 12;
    const std::uint64_t mask = low_bits(half_width);
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      const std::uint64_t low = value & mask;
      value = low << half_width | (((value >> half_width) + mixed(key + (round << 32 | low))) & mask);
    }
    return value;
  }

  /// SplitMix64's finaliser.
  CUBIN_PORTABLE static std::uint64_t mixed(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
};

}  // namespace cubin::numeric
