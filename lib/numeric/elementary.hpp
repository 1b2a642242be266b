// The transcendental functions of the expression language. Math libraries differ in the last bit, between a host and a
// GPU and between releases, so these are implemented here: a spec then gives the same data everywhere. Each is within
// 0.6 units in the last place (1 for a subnormal result), and so is exact wherever the true result is a double.
// Infinities, NaNs and zeros behave as in C.
#pragma once

#include "numeric/double_double.hpp"

namespace cubin::numeric::elementary {

/// Beyond this, `sin` and `cos` call the host's math library, and give NaN on a GPU.
inline constexpr double kLargestPortableAngle = 0x1p40;

/// From this on, `erf` uses a continued fraction.
inline constexpr double kErfSeriesLimit = 2;

namespace series {

CUBIN_PORTABLE constexpr double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

// Each series is the sum of z^n / denominator(n). The first `kWideTerms` terms are large enough to need DoubleDouble.

/// (exp z - 1) / z, for |z| < 0.35.
struct Exponential {
  static constexpr int kTerms = 15;
  static constexpr int kWideTerms = 2;
  CUBIN_PORTABLE static constexpr double denominator(int n) { return factorial(n + 1); }
};

/// atanh s / s, where z = s^2 < 0.03. Good to 68 bits, since `pow` magnifies its error.
struct InverseTanh {
  static constexpr int kTerms = 15;
  static constexpr int kWideTerms = 3;
  CUBIN_PORTABLE static constexpr double denominator(int n) { return 2 * n + 1; }
};

/// atan t / t, where z = -t^2 > -0.18.
struct InverseTangent {
  static constexpr int kTerms = 25;
  static constexpr int kWideTerms = 3;
  CUBIN_PORTABLE static constexpr double denominator(int n) { return 2 * n + 1; }
};

/// cos r, or with `Odd` sin r / r, where z = -r^2 > -0.62.
template <int Odd>
struct Circular {
  static constexpr int kTerms = 11;
  static constexpr int kWideTerms = 3;
  CUBIN_PORTABLE static constexpr double denominator(int n) { return factorial(2 * n + Odd); }
};

/// erf x / x, but for the factor 2 / sqrt(pi), where z = -x^2 > -4.
struct Erf {
  static constexpr int kTerms = 33;
  static constexpr int kWideTerms = 11;
  CUBIN_PORTABLE static constexpr double denominator(int n) { return factorial(n) * (2 * n + 1); }
};

/// By Horner's rule, from term `First` on.
template <typename Series, int First = 0>
CUBIN_PORTABLE DoubleDouble sum(DoubleDouble z) {
  constexpr double denominator = Series::denominator(First);
  constexpr double coefficient = 1 / denominator;
  if constexpr (First + 1 == Series::kTerms) {
    return {coefficient};
  } else if constexpr (First >= Series::kWideTerms) {
    return {coefficient + z.high * sum<Series, First + 1>(z).high};
  } else {
    return DoubleDouble{coefficient, fma(-coefficient, denominator, 1.0) / denominator} + z * sum<Series, First + 1>(z);
  }
}

}  // namespace series

/// Functions and constants in double-double precision.
namespace wide {

CUBIN_PORTABLE DoubleDouble ln2() { return {0.6931471805599453, 2.3190468138462996e-17}; }
CUBIN_PORTABLE DoubleDouble log2_of_e() { return {1.4426950408889634, 2.0355273740931033e-17}; }
CUBIN_PORTABLE DoubleDouble eighth_turns(double count) {
  return DoubleDouble{0.7853981633974483, 3.061616997868383e-17} * DoubleDouble{count};
}
CUBIN_PORTABLE DoubleDouble two_over_root_pi() { return {1.1283791670955126, 1.533545961316588e-17}; }

/// Past this, `exp` is 0 or infinite.
inline constexpr double kExponentLimit = 800;

CUBIN_PORTABLE DoubleDouble exp(DoubleDouble x) {
  const int twos = static_cast<int>(floor(x.high * log2_of_e().high + 0.5));
  const DoubleDouble rest = x - ln2() * DoubleDouble{static_cast<double>(twos)};
  const DoubleDouble scaled = DoubleDouble{1} + rest * series::sum<series::Exponential>(rest);
  const double first = power_of_two(twos / 2);  // 2^twos itself may not be a double.
  const double second = power_of_two(twos - twos / 2);
  return {scaled.high * first * second, scaled.low * first * second};
}

/// `x` must be positive and finite.
CUBIN_PORTABLE DoubleDouble log(double x) {
  const int shift = x < 0x1p-1022 ? 54 : 0;
  const auto bits = bit_cast<std::uint64_t>(x * power_of_two(shift));
  int twos = static_cast<int>(bits >> 52) - 1023 - shift;
  auto mantissa = bit_cast<double>((bits & low_bits(52)) | std::uint64_t{1023} << 52);
  if (mantissa > 1.4142135623730951) {
    mantissa *= 0.5;
    ++twos;
  }
  const DoubleDouble s = DoubleDouble{mantissa - 1} / exact_sum(mantissa, 1);
  return ln2() * DoubleDouble{static_cast<double>(twos)} + (s + s) * series::sum<series::InverseTanh>(s * s);
}

/// atan(small / large), for 0 <= small <= large.
CUBIN_PORTABLE DoubleDouble atan_of_ratio(double small, double large) {
  if (small == large) return eighth_turns(large == 0 ? 0 : 1);
  if (small / large < 0x1p-60) return {small / large};
  const double scale = large > 0x1p400 ? 0x1p-600 : large < 0x1p-400 ? 0x1p600 : 1;  // The low parts need room.
  const double y = small * scale;
  const double x = large * scale;
  const bool is_steep = y > 0.4142135623730951 * x;  // It is then measured from the diagonal.
  const DoubleDouble t = is_steep ? exact_sum(y, -x) / exact_sum(y, x) : DoubleDouble{y} / DoubleDouble{x};
  return eighth_turns(is_steep ? 1 : 0) + t * series::sum<series::InverseTangent>(-(t * t));
}

}  // namespace wide

/// sin(x + quarter_turns * pi / 2).
CUBIN_PORTABLE_CALL double shifted_sin(double x, int quarter_turns) {
  if (x == 0 && quarter_turns == 0) return x;
  const double turns = floor(x * 0.6366197723675814 + 0.5);
  const DoubleDouble nearest = exact_product(turns, 1.5707963267948966);  // pi / 2, in three parts.
  const DoubleDouble rest = exact_sum(x - nearest.high, -nearest.low) - exact_product(turns, 6.123233995736766e-17) +
                            DoubleDouble{turns * 1.4973849048591698e-33};
  const auto quadrant = bit_cast<std::uint64_t>(turns + quarter_turns + 0x1.8p52);  // Its low bits are the integer's.
  const DoubleDouble z = -(rest * rest);
  const DoubleDouble value =
      quadrant % 2 == 0 ? rest * series::sum<series::Circular<1>>(z) : series::sum<series::Circular<0>>(z);
  return quadrant % 4 < 2 ? value.high : -value.high;
}

CUBIN_PORTABLE double sin(double x) {
  if (fabs(x) <= kLargestPortableAngle) return shifted_sin(x, 0);
  return kIsDevice ? quiet_nan() : ::sin(x);
}

CUBIN_PORTABLE double cos(double x) {
  if (fabs(x) <= kLargestPortableAngle) return shifted_sin(x, 1);
  return kIsDevice ? quiet_nan() : ::cos(x);
}

CUBIN_PORTABLE_CALL double exp(double x) {
  if (fabs(x) < wide::kExponentLimit) return wide::exp({x}).high;
  return x < 0 ? 0 : x * infinity();
}

CUBIN_PORTABLE_CALL double exp2(double x) {
  return fabs(x) < 1100 ? wide::exp(wide::ln2() * DoubleDouble{x}).high : exp(x);
}

CUBIN_PORTABLE_CALL double expm1(double x) {
  if (!(fabs(x) > 0x1p-54)) return x;
  if (fabs(x) < 0.34) return (DoubleDouble{x} * series::sum<series::Exponential>({x})).high;
  return fabs(x) < 50 ? (wide::exp({x}) - DoubleDouble{1}).high : exp(x) - 1;
}

CUBIN_PORTABLE_CALL double log(double x) {
  if (x > 0) return is_finite(x) ? wide::log(x).high : x;
  return x == 0 ? -infinity() : quiet_nan();
}

CUBIN_PORTABLE_CALL double log2(double x) {
  return x > 0 && is_finite(x) ? (wide::log(x) * wide::log2_of_e()).high : log(x);
}

CUBIN_PORTABLE_CALL double log1p(double x) {
  if (!(fabs(x) > 0x1p-54)) return x;
  if (x <= -1 || !is_finite(x)) return log(1 + x);
  const DoubleDouble sum = exact_sum(1, x);
  const DoubleDouble lost = DoubleDouble{sum.low} / DoubleDouble{sum.high};  // So small that two terms give its log1p.
  return (wide::log(sum.high) + (lost - DoubleDouble{lost.high * lost.high / 2})).high;
}

CUBIN_PORTABLE_CALL double atan2(double y, double x) {
  if (is_nan(x) || is_nan(y)) return quiet_nan();
  DoubleDouble angle = fabs(y) <= fabs(x) ? wide::atan_of_ratio(fabs(y), fabs(x))
                                          : wide::eighth_turns(2) - wide::atan_of_ratio(fabs(x), fabs(y));
  if (copysign(1.0, x) < 0) angle = wide::eighth_turns(4) - angle;
  return copysign(angle.high, y);
}

CUBIN_PORTABLE_CALL double tanh(double x) {
  if (!(fabs(x) > 0x1p-27)) return x;
  if (fabs(x) > 20) return copysign(1.0, x);
  const DoubleDouble grown = wide::exp({2 * x});
  return ((grown - DoubleDouble{1}) / (grown + DoubleDouble{1})).high;
}

CUBIN_PORTABLE_CALL double erf(double x) {
  const double size = fabs(x);
  if (!(size > 0)) return x;
  if (size < kErfSeriesLimit) {
    const DoubleDouble factor = wide::two_over_root_pi() * series::sum<series::Erf>(-exact_product(x, x));
    return fma(x, factor.high, x * factor.low);
  }
  if (size > 6) return copysign(1.0, x);
  double fraction = size;  // Laplace's continued fraction for erfc, which is too small here to need more bits.
  for (int level = 56; level >= 1; --level) fraction = size + 0.5 * level / fraction;
  return copysign(1 - 0.5 * wide::two_over_root_pi().high * exp(-size * size) / fraction, x);
}

/// `base` must not be negative or 1.
CUBIN_PORTABLE_CALL double positive_pow(double base, double exponent) {
  if (exponent == 0.5) return sqrt(base);
  if (base != 0 && is_finite(base)) {
    const DoubleDouble logarithm = wide::log(base);
    if (fabs(logarithm.high * exponent) < wide::kExponentLimit)
      return wide::exp(logarithm * DoubleDouble{exponent}).high;
  }
  return (base > 1) == (exponent > 0) ? infinity() : 0;
}

CUBIN_PORTABLE double pow(double base, double exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 0 || base == 1) return 1;
  const bool is_whole = floor(exponent) == exponent;
  if (is_nan(base) || is_nan(exponent) || (base < 0 && is_finite(base) && !is_whole)) return quiet_nan();
  const double size = base == -1 ? 1 : positive_pow(fabs(base), exponent);
  return is_whole && 2 * floor(exponent / 2) != exponent ? copysign(size, base) : size;
}

/// Python's `%`: the result has the divisor's sign.
CUBIN_PORTABLE_CALL double floor_remainder(double a, double b) {
  const double remainder = fmod(a, b);
  if (remainder == 0) return copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/// Python's `//`: the floor of the exact quotient, which floor(a / b) is not when the division rounds up.
CUBIN_PORTABLE_CALL double floor_divide(double a, double b) {
  if (b == 0) return a / b;
  const double remainder = fmod(a, b);
  double quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return copysign(0.0, a / b);
  const double whole = floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

}  // namespace cubin::numeric::elementary
