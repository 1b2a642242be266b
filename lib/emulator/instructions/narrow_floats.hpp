// Conversions between f32 and the 16-bit floats, written with no branches so that they vectorise. They give the values
// of numeric/rounding.hpp.
#pragma once

#include <bit>
#include <cstdint>

namespace cubin::emulator {

inline constexpr std::uint32_t kHalfRebias = (127 - 15) << 23;

/// Both take the lower half of the word.
[[gnu::always_inline]] inline float from_bf16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

[[gnu::always_inline]] inline float from_f16(std::uint32_t bits) {
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7fff);
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  const std::uint32_t normal =
      (static_cast<std::uint32_t>(magnitude) << 13) + (magnitude >= 0x7c00 ? 2 * kHalfRebias : kHalfRebias);
  return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

/// Both round to nearest, and give a GPU's NaN.
[[gnu::always_inline]] inline std::uint32_t to_bf16(std::uint32_t bits) {
  return (bits & 0x7fff'ffff) > 0x7f80'0000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

[[gnu::always_inline]] inline std::uint32_t to_f16(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & 0x7fff'ffff;
  // The last place of 0.5 is that of a subnormal f16, so the addition rounds to one.
  const auto subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t rounded = (magnitude - kHalfRebias + 0xfff + (bits >> 13 & 1)) >> 13;
  const std::uint32_t normal = rounded < 0x7c00 ? rounded : 0x7c00;
  const std::uint32_t result = (magnitude < 0x3880'0000 ? subnormal : normal) | (bits >> 16 & 0x8000);
  return magnitude > 0x7f80'0000 ? 0x7fff : result;
}

}  // namespace cubin::emulator
