// Conversions between doubles and the bits of each float type. Going from a double straight to the narrow type
// matters: a detour through float would round twice.
#pragma once

#include "numeric/element_type.hpp"

namespace cubin::numeric {

CUBIN_PORTABLE constexpr int exponent_bias(ElementType type) { return (1 << (exponent_width(type) - 1)) - 1; }

/// The bits of the largest finite value. e4m3 and e8m0 have no infinity, and e2m1 has no NaN either.
CUBIN_PORTABLE constexpr std::uint64_t largest_finite(ElementType type) {
  if (type == ElementType::e2m1) return 0x7;
  return type == ElementType::e4m3 ? 0x7e : (low_bits(exponent_width(type)) << fraction_width(type)) - 1;
}

/// Whether the element is an infinity or a NaN.
CUBIN_PORTABLE constexpr bool is_special(ElementType type, std::uint64_t bits) {
  return is_float(type) && (type == ElementType::e8m0 ? bits : bits & (top_bit(type) - 1)) > largest_finite(type);
}

/// e8m0 holds the powers of two from 2^-127 to 2^127, and NaN. Ties go up, and zero saturates as other small values do.
CUBIN_PORTABLE std::uint64_t encode_e8m0(double value) {
  if (!(value >= 0)) return 0xff;
  const int exponent = static_cast<int>((bit_cast<std::uint64_t>(fabs(value)) + (std::uint64_t{1} << 51)) >> 52) - 1023;
  return static_cast<std::uint64_t>(exponent < -127 ? 0 : exponent > 127 ? 0xfe : exponent + 127);
}

/// The value of a float element. Exact.
CUBIN_PORTABLE double decode_float(ElementType type, std::uint64_t bits) {
  if (type == ElementType::f64) return bit_cast<double>(bits);
  if (type == ElementType::f32) return bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == ElementType::e8m0) return bits == 0xff ? quiet_nan() : power_of_two(static_cast<int>(bits) - 127);

  // In a double's fields, the bits differ from the value only by the bias, even if they are subnormal.
  const std::uint64_t unsigned_bits = bits & (top_bit(type) - 1);
  const double finite =
      bit_cast<double>(unsigned_bits << (52 - fraction_width(type))) * power_of_two(1023 - exponent_bias(type));
  const double special = (bits & low_bits(fraction_width(type))) == 0 ? infinity() : quiet_nan();
  const double magnitude = unsigned_bits > largest_finite(type) ? special : finite;
  return (bits & top_bit(type)) != 0 ? -magnitude : magnitude;
}

/// Rounds to nearest, ties to even. Types of up to 8 bits saturate, as CUDA's conversions do; the others overflow to
/// infinity. Every NaN becomes the GPU's: positive, with all bits set (e2m1: 6; f64: the usual quiet NaN).
CUBIN_PORTABLE std::uint64_t encode_float(ElementType type, double value) {
  if (type == ElementType::f64) return bit_cast<std::uint64_t>(is_nan(value) ? quiet_nan() : value);
  if (type == ElementType::e8m0) return encode_e8m0(value);
  if (is_nan(value)) return top_bit(type) - 1;
  if (type == ElementType::f32) return bit_cast<std::uint32_t>(static_cast<float>(value));

  const auto wide = bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (wide >> 63) != 0 ? top_bit(type) : 0;
  const std::uint64_t significand = (wide & low_bits(52)) | std::uint64_t{1} << 52;
  const auto exponent = static_cast<std::int64_t>((wide >> 52) & 0x7ff) - 1023 + exponent_bias(type);

  // A subnormal result has the smallest exponent, and keeps fewer bits. Dropping 54 leaves none.
  const std::int64_t stored_exponent = exponent < 1 ? 1 : exponent;
  const std::int64_t excess = 52 - fraction_width(type) + stored_exponent - exponent;
  const std::int64_t dropped = excess < 54 ? excess : 54;
  const std::uint64_t is_odd = (significand >> dropped) & 1;
  const std::uint64_t rounded = (((significand + is_odd - 1) >> (dropped - 1)) + 1) >> 1;

  // The leading one, and any carry out of the rounding, add themselves to the exponent field.
  const std::uint64_t bits = (static_cast<std::uint64_t>(stored_exponent - 1) << fraction_width(type)) + rounded;
  const std::uint64_t limit = size_of(type) == 1 ? largest_finite(type) : largest_finite(type) + 1;
  return sign | (bits < limit ? bits : limit);
}

}  // namespace cubin::numeric
