// Random elements as a pure function of a seed, a buffer's name and an index.
//
// Stored specs rely on these exact bits, so nothing here may change; tests pin them. For that reason, and because
// Random123's headers do not compile under NVRTC, Philox is written here (and tested against Random123). So are the
// logarithm and the sine, whose library versions differ between platforms in the last bit.
#pragma once

#include "numeric/rounding.hpp"

namespace cubin::numeric {

struct PhiloxBlock {
  std::uint32_t words[4];  // NOLINT(modernize-avoid-c-arrays): device code has no std::array.
};

CUBIN_PORTABLE std::uint32_t high_half_of_product(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);  // The compiler spends an instruction more on the shift.
#else
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
#endif
}

/// Philox4x32-10.
CUBIN_PORTABLE PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  auto key_low = static_cast<std::uint32_t>(key);
  auto key_high = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    constexpr std::uint32_t kFirst = 0xd2511f53;
    constexpr std::uint32_t kSecond = 0xcd9e8d57;
    counter = {
        {high_half_of_product(kSecond, counter.words[2]) ^ counter.words[1] ^ key_low, kSecond * counter.words[2],
         high_half_of_product(kFirst, counter.words[0]) ^ counter.words[3] ^ key_high, kFirst * counter.words[0]}};
    key_low += 0x9e3779b9;
    key_high += 0xbb67ae85;
  }
  return counter;
}

/// Identifies one buffer's sequence.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint64_t name_hash = 0;
};

CUBIN_PORTABLE RandomStream random_stream(std::uint64_t seed, const char* name) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (; *name != 0; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 0x100000001b3;
  return {seed, hash};
}

/// 64 random bits for each of the four elements from index 4 * `group` on; `place` is an element's position among them.
/// One Philox block gives the high 32 bits of each, and a second the low 32, which are zero unless `wide`. So most
/// types need one block for four elements, and f32 and f64 get the same data but for the extra digits.
class RandomBits {
 public:
  static constexpr unsigned kPlaces = 4;

  CUBIN_PORTABLE RandomBits(RandomStream stream, bool wide, std::uint64_t group)
      : wide_(wide),
        high_(block(stream, group)),
        low_(wide ? block(stream, group | std::uint64_t{1} << 63) : PhiloxBlock{}) {}

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t at(unsigned place) const {
    return std::uint64_t{high_.words[place]} << 32 | low_.words[place];
  }

  /// In [0, 1).
  [[nodiscard]] CUBIN_PORTABLE double fraction_at(unsigned place) const {
    if (wide_) return static_cast<double>(at(place) >> 11) * 0x1p-53;
    // The same, without a conversion, which is slow on a GPU: the last bit of a double near 2^20 is worth 2^-32.
    return bit_cast<double>(bit_cast<std::uint64_t>(0x1p20) | high_.words[place]) - 0x1p20;
  }

 private:
  CUBIN_PORTABLE static PhiloxBlock block(RandomStream stream, std::uint64_t number) {
    return philox({{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32),
                    static_cast<std::uint32_t>(stream.name_hash), static_cast<std::uint32_t>(stream.name_hash >> 32)}},
                  stream.seed);
  }

  bool wide_;
  PhiloxBlock high_;
  PhiloxBlock low_;
};

/// The natural logarithm of a positive, normal number, within a few units in the last place.
CUBIN_PORTABLE double portable_log(double value) {
  const auto bits = bit_cast<std::uint64_t>(value);
  int exponent = static_cast<int>(bits >> 52) - 1023;
  auto mantissa = bit_cast<double>((bits & low_bits(52)) | std::uint64_t{1023} << 52);
  if (mantissa > 1.4142135623730951) {
    mantissa *= 0.5;
    ++exponent;
  }
  // log m = 2 atanh s = 2 (s + s^3/3 + s^5/5 + ...), where |s| < 0.172.
  const double s = (mantissa - 1) / (mantissa + 1);
  double series = 0;
#pragma GCC unroll 11
  for (int power = 21; power >= 1; power -= 2) series = series * (s * s) + 1.0 / power;
  return exponent * 0.6931471805599453 + 2 * s * series;
}

/// sin(2 pi turns), for turns in [0, 1.25].
CUBIN_PORTABLE double portable_sin_of_turns(double turns) {
  const int half_turns = static_cast<int>(floor(2 * turns + 0.5));
  const double angle = (turns - 0.5 * half_turns) * 6.283185307179586;  // At most a right angle.
  double series = 1;
#pragma GCC unroll 10
  for (int power = 21; power >= 3; power -= 2) series = 1 - series * (angle * angle) * (1.0 / (power * (power - 1)));
  return half_turns % 2 == 0 ? angle * series : -angle * series;
}

/// Integers from `first` to `first + extent`, both included. `first` is in two's complement.
struct UniformIntegers {
  std::uint64_t first = 0;
  std::uint64_t extent = 0;

  /// With 32 bits, a large range would favour some values.
  [[nodiscard]] CUBIN_PORTABLE bool needs_wide_bits(ElementType /*type*/) const { return extent > 0xffff; }

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t element(ElementType type, const RandomBits& random, unsigned place) const {
    const std::uint64_t bits = random.at(place);
    const auto scaled = static_cast<std::uint64_t>((__uint128_t{bits} * extent + bits) >> 64);
    return (first + scaled) & low_bits(width_of(type));
  }
};

/// Floats in [low, high). `first` and `last` are the outermost values of the type in that range: rounding must not
/// carry an element past them.
struct UniformFloats {
  double low = 0;
  double high = 0;
  double first = 0;
  double last = 0;

  [[nodiscard]] CUBIN_PORTABLE static bool needs_wide_bits(ElementType type) { return type == ElementType::f64; }

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t element(ElementType type, const RandomBits& random, unsigned place) const {
    const double fraction = random.fraction_at(place);
    const double value = low * (1 - fraction) + high * fraction;  // high - low could overflow.
    if (type == ElementType::f32) {  // Clamping after rounding gives the same result, and is faster.
      const auto clamp = [](float x, float least, float most) { return x <= least ? least : x > most ? most : x; };
      return bit_cast<std::uint32_t>(
          clamp(static_cast<float>(value), static_cast<float>(first), static_cast<float>(last)));
    }
    return encode_float(type, value < first ? first : value > last ? last : value);
  }
};

/// Box and Muller's transform: elements 2k and 2k + 1 are the two coordinates of one point.
struct NormalFloats {
  double mean = 0;
  double deviation = 1;

  [[nodiscard]] CUBIN_PORTABLE static bool needs_wide_bits(ElementType type) { return type == ElementType::f64; }

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t element(ElementType type, const RandomBits& random, unsigned place) const {
    const double radius = sqrt(-2 * portable_log(1 - random.fraction_at(place & ~1U)));
    const double turns = random.fraction_at(place | 1) + (place % 2 == 0 ? 0.25 : 0);
    return encode_float(type, mean + deviation * (radius * portable_sin_of_turns(turns)));
  }
};

}  // namespace cubin::numeric
