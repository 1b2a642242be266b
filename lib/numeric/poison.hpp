// Poison is the pattern that fills a buffer with no initial contents, and the guards: the margins before and after
// every buffer. An element that still holds its poison was not written, and a guard that does not was overrun.
//
// Poison must spoil whatever is computed from it. NaN does that for sums and products, even by zero, but fmax and fmin
// drop it; a huge number of the right sign survives those. So float poison mixes three "flavours": NaN, huge positive
// and huge negative. Integer poison is large, of either sign, and keeps away from 0, 1 and -1, which kernels write
// most.
//
// Large values hide some bugs: an unsigned minimum drops them, and they never look like a flag that is set. "Small
// poison", which is 0 or 1 in every element, is for those.
#pragma once

#include "numeric/rounding.hpp"

namespace cubin::numeric {

/// The number of flavours of poison that the type has.
CUBIN_PORTABLE constexpr unsigned poison_flavours(ElementType type) {
  return is_float(type) && size_of(type) > 1 ? 3 : 2;
}

struct Poison {
  // The values of `execution` that select small poison.
  static constexpr unsigned kZeros = 0x100;
  static constexpr unsigned kOnes = 0x101;

  ElementType type = ElementType::u8;
  std::uint64_t buffer = 0;  ///< Nearby buffer numbers differ at every index, so a copy between buffers shows.

  /// The execution's number, from 0; or kZeros or kOnes.
  unsigned execution = 0;

  /// Kernels often write such values, so an element that holds small poison does not count as unwritten.
  [[nodiscard]] CUBIN_PORTABLE bool is_small() const { return execution >= kZeros; }

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t at(std::int64_t index) const {
    if (is_small()) return execution == kZeros ? 0 : one();
    const unsigned flavours = poison_flavours(type);
    const std::uint32_t hash = scramble(index);
    const unsigned flavour = static_cast<unsigned>(std::uint64_t{hash} * flavours >> 32) + execution % flavours;
    return with_flavour(hash, flavour < flavours ? flavour : flavour - flavours);
  }

  /// The poison of a guard, for indexes below 0 and past the end. Float guards are all NaN in the first execution,
  /// because a stray `+= 1` would leave a huge number unchanged.
  [[nodiscard]] CUBIN_PORTABLE std::uint64_t guard_at(std::int64_t index) const {
    return poison_flavours(type) == 3 && execution == 0 ? with_flavour(scramble(index), kNan) : at(index);
  }

  /// A cheap filter before `at`: false means that these bits are not poison at any index.
  [[nodiscard]] CUBIN_PORTABLE bool may_give(std::uint64_t bits) const {
    if (is_small()) return true;
    const std::uint64_t top = top_bit(type);
    if (!is_float(type)) return bits >= top / 2 && bits < top + top / 2;
    return size_of(type) == 1 || (bits & (top - 1)) > largest_finite(type) - (std::uint64_t{1} << fraction_width(type));
  }

 private:
  static constexpr unsigned kNan = 2;  // Flavour 0 is positive, and 1 is negative.

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t one() const {
    return is_float(type) ? static_cast<std::uint64_t>(exponent_bias(type)) << fraction_width(type) : 1;
  }

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t with_flavour(std::uint32_t hash, unsigned flavour) const {
    const std::uint64_t noise =
        (std::uint64_t{hash} << 32 | hash) + (buffer + execution * 0x55555) * 0x9e3779b97f4a7c15;
    const std::uint64_t top = top_bit(type);
    const std::uint64_t sign = flavour == 0 ? 0 : top;
    const std::uint64_t tail = noise & (top / 2 - 1);
    if (!is_float(type)) return (flavour == 0 ? top / 2 : top) | tail;
    if (type == ElementType::e8m0) return (flavour == 0 ? top | top / 2 : 0) | tail;  // Huge, or tiny.
    if (size_of(type) == 1) return sign | top / 2 | tail;  // Too few NaNs to tell buffers apart.

    const int fraction_bits = fraction_width(type);
    const std::uint64_t last_exponent = largest_finite(type) + 1;
    if (flavour != kNan)
      return sign | (last_exponent - (std::uint64_t{1} << fraction_bits)) | (noise & low_bits(fraction_bits));
    // Signalling and negative, so that arithmetic and abs both change it. The last bit keeps it from being an infinity.
    return sign | last_exponent | (noise << 1 & low_bits(fraction_bits - 1)) | 1;
  }

  /// Based on MurmurHash3's finaliser. With a 64-bit hash, a GPU could not fill at the speed of its memory.
  CUBIN_PORTABLE static std::uint32_t scramble(std::int64_t index) {
    auto value = static_cast<std::uint32_t>(index) + (static_cast<std::uint32_t>(index >> 32) + 1) * 0x9e3779b9;
    value = (value ^ (value >> 16)) * 0x85ebca6b;
    value = (value ^ (value >> 13)) * 0xc2b2ae35;
    return value ^ (value >> 16);
  }
};

}  // namespace cubin::numeric
