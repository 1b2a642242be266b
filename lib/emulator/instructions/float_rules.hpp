// What the float instructions of all widths have in common.
#pragma once

#include <algorithm>
#include <cmath>

#include "emulator/decoder.hpp"
#include "numeric/rounding.hpp"

namespace cubin::emulator {

/// In the order of the modifiers rn, rz, rm and rp.
enum class Rounding : std::uint8_t { nearest, toward_zero, down, up };

inline std::optional<Rounding> take_rounding(Decoder& decoder) {
  const std::optional<unsigned> position = decoder.take_one_of({"rn", "rz", "rm", "rp"});
  return position ? std::optional(static_cast<Rounding>(*position)) : std::nullopt;
}

/// f16 or bf16, for that type or a pair of it.
inline numeric::ElementType half_format(const Type& type) {
  return type.name.starts_with('b') ? numeric::ElementType::bf16 : numeric::ElementType::f16;
}

inline std::uint64_t flushed(numeric::ElementType format, std::uint64_t bits) {
  const std::uint64_t sign = bits & top_bit(format);
  return (bits ^ sign) >> fraction_width(format) == 0 ? sign : bits;
}

/// `.sat`: into [0, 1], with NaN and -0 becoming 0.
template <typename T>
T saturated(T value) {
  return value > 0 ? std::min(value, T{1}) : 0;
}

/// min or max.
struct Extremum {
  enum Flag : std::uint32_t { kMax = 1, kPropagatesNan = 2, kOfMagnitudes = 4, kXorsSigns = 8 };

  static std::uint32_t take_flags(Decoder& decoder) {
    return (decoder.opcode() == "max" ? kMax : 0U) | (decoder.take("NaN") ? kPropagatesNan : 0U) |
           (decoder.take("abs") ? kOfMagnitudes : 0U) | (decoder.take("xorsign") ? kXorsSigns : 0U);
  }

  /// A NaN loses unless told otherwise, and -0 is less than 0.
  template <typename T>
  static T of(T a, T b, std::uint32_t flags) {
    const bool signs_differ = std::signbit(a) != std::signbit(b);
    if ((flags & kOfMagnitudes) != 0) {
      a = std::fabs(a);
      b = std::fabs(b);
    }
    const bool a_is_less = a < b || (a == b && std::signbit(a));
    T result = a_is_less == ((flags & kMax) == 0) ? a : b;
    if (std::isnan(a) || std::isnan(b))
      result = (flags & kPropagatesNan) != 0 || std::isnan(a) == std::isnan(b) ? a + b : std::isnan(a) ? b : a;
    return (flags & kXorsSigns) != 0 && signs_differ ? -result : result;
  }
};

}  // namespace cubin::emulator
