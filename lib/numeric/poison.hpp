// What fills a buffer that has no initial contents, and the guards around every buffer.
//
// Poison must spoil whatever is computed from it. NaN does that for sums and products, even by zero, but fmax and
// comparisons drop it; a huge number does it for those. So float poison is a mix of both. Integer poison keeps away
// from 0, 1 and -1, which kernels write most.
#pragma once

#include "numeric/rounding.hpp"

namespace cubin::numeric {

/// The two variants differ at every element, so an element that holds poison after a run with each was not written.
/// Where one has a NaN, the other has a number.
enum class PoisonVariant : std::uint8_t { first, second };

struct Poison {
  ElementType type = ElementType::u8;
  std::uint64_t buffer = 0;  ///< Nearby buffer numbers differ at every index, so a copy between buffers shows.
  PoisonVariant variant = PoisonVariant::first;

  /// Guards have indexes below 0 and past the end.
  [[nodiscard]] CUBIN_PORTABLE std::uint64_t at(std::int64_t index) const {
    const bool is_second = variant == PoisonVariant::second;
    const std::uint64_t hash = scramble(static_cast<std::uint64_t>(index));
    const bool flavour = (hash >> 63 != 0) != is_second;
    const std::uint64_t noise = (is_second ? scramble(hash) : hash) + buffer * 0x9e3779b97f4a7c15;

    const std::uint64_t top = top_bit(type);
    const std::uint64_t tail = noise & (top / 2 - 1);
    if (!is_float(type)) return (flavour ? top : top / 2) | tail;
    if (size_of(type) == 1) return (flavour ? top : 0) | top / 2 | tail;  // Too few NaNs to tell buffers apart.

    const std::uint64_t sign = (noise & 1) != 0 ? top : 0;
    const std::uint64_t fraction = (noise >> 1) & low_bits(fraction_width(type));
    const std::uint64_t last_exponent = largest_finite(type) + 1;
    if (flavour) return sign | (last_exponent - (std::uint64_t{1} << fraction_width(type))) | fraction;
    // The last two bits keep it apart from infinity and from the NaNs that arithmetic makes.
    return sign | last_exponent | ((fraction << 2) & low_bits(fraction_width(type))) | 1;
  }

 private:
  /// The finaliser of SplitMix64. Index 0 gets a NaN first: a lone output is usually a sum.
  CUBIN_PORTABLE static std::uint64_t scramble(std::uint64_t value) {
    value += 0x3c6ef372fe94f82a;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }
};

}  // namespace cubin::numeric
