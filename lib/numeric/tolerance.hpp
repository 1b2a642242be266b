// When a computed element is close enough to the expected one.
#pragma once

#include "numeric/rounding.hpp"

namespace cubin::numeric {

/// An element passes if it is within `ulps` units in the last place, or within atol + rtol * |expected|.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  std::uint64_t ulps = 0;
};

/// The defaults of torch.testing.assert_close, which has none for the 8-bit floats. e2m1 and e8m0 are exact, since
/// their neighbouring values are too far apart to be confused.
CUBIN_PORTABLE constexpr Tolerance default_tolerance(ElementType type) {
  switch (type) {
    case ElementType::e4m3:
    case ElementType::e5m2: return {0, 0, 1};
    case ElementType::f16: return {1e-3, 1e-5, 0};
    case ElementType::bf16: return {1.6e-2, 1e-5, 0};
    case ElementType::f32: return {1.3e-6, 1e-5, 0};
    case ElementType::f64: return {1e-7, 1e-7, 0};
    default: return {};
  }
}

/// How far an element is from the expected one.
struct Difference {
  double absolute = 0;
  double wanted_magnitude = 0;
  std::uint64_t ulps = 0;     ///< How many representable values apart they are.
  bool is_unbounded = false;  ///< Fails any tolerance: an unmatched NaN or infinity, or a bool other than 0 or 1.
};

CUBIN_PORTABLE Difference difference(ElementType type, std::uint64_t got, std::uint64_t want) {
  const auto distance = [type](std::uint64_t a, std::uint64_t b) {
    const std::uint64_t rank_a = rank_of(type, a);
    const std::uint64_t rank_b = rank_of(type, b);
    return rank_a > rank_b ? rank_a - rank_b : rank_b - rank_a;
  };
  const std::uint64_t ulps = distance(got, want);
  if (!is_float(type)) {  // Subtracting before the conversion keeps 64-bit integers apart.
    const bool is_broken_bool = type == ElementType::boolean && got > 1;
    return {static_cast<double>(ulps), static_cast<double>(distance(want, 0)), ulps, is_broken_bool};
  }
  const double got_value = decode_float(type, got);
  const double want_value = decode_float(type, want);
  if (is_finite(got_value) && is_finite(want_value))
    return {fabs(got_value - want_value), fabs(want_value), ulps, false};
  const bool same = got_value == want_value || (is_nan(got_value) && is_nan(want_value));
  return {0, 0, 0, !same};
}

CUBIN_PORTABLE bool is_within(const Difference& difference, const Tolerance& tolerance) {
  if (difference.is_unbounded) return false;
  return difference.ulps <= tolerance.ulps ||
         difference.absolute <= tolerance.atol + tolerance.rtol * difference.wanted_magnitude;
}

/// An element's value. A 64-bit integer may be rounded.
CUBIN_PORTABLE double approximate_value(ElementType type, std::uint64_t bits) {
  if (is_float(type)) return decode_float(type, bits);
  return is_signed_integer(type) ? static_cast<double>(sign_extended(type, bits)) : static_cast<double>(bits);
}

/// How far from `value` an element may be, at the least.
CUBIN_PORTABLE double allowed_error(ElementType type, const Tolerance& tolerance, double value) {
  const double by_value = tolerance.atol + tolerance.rtol * fabs(value);
  const auto ulps = static_cast<double>(tolerance.ulps);
  if (!is_float(type)) return fmax(floor(by_value), ulps);
  return fmax(by_value, ulps * fmax(decode_float(type, 1), fabs(value) * power_of_two(-1 - fraction_width(type))));
}

/// Whether a complex number passes by its modulus, given the differences of its two parts.
CUBIN_PORTABLE_CALL bool is_within(const Difference& real, const Difference& imaginary, const Tolerance& tolerance) {
  const auto half_modulus = [](double a, double b) {  // The whole could overflow, and so could the squares.
    const double larger = fmax(a, b);
    const double ratio = larger == 0 ? 0 : fmin(a, b) / larger;
    return larger / 2 * sqrt(1 + ratio * ratio);
  };
  return !real.is_unbounded && !imaginary.is_unbounded &&
         half_modulus(real.absolute, imaginary.absolute) <=
             tolerance.atol / 2 + tolerance.rtol * half_modulus(real.wanted_magnitude, imaginary.wanted_magnitude);
}

}  // namespace cubin::numeric
