// A number as the unevaluated sum of two doubles, which gives about 100 bits. For finite values only.
#pragma once

#include "numeric/portable.hpp"

namespace cubin::numeric {

struct DoubleDouble {
  double high = 0;  ///< The value, rounded.
  double low = 0;
};

CUBIN_PORTABLE DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double share_of_b = sum - a;
  return {sum, (a - (sum - share_of_b)) + (b - share_of_b)};
}

/// The same in half the operations, for a correction of no more than a few units in the value's last place.
CUBIN_PORTABLE DoubleDouble corrected(double value, double correction) {
  const double sum = value + correction;
  return {sum, correction - (sum - value)};
}

CUBIN_PORTABLE DoubleDouble exact_product(double a, double b) {
  const double product = a * b;
  return {product, fma(a, b, -product)};
}

CUBIN_PORTABLE DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }

CUBIN_PORTABLE DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = exact_sum(a.high, b.high);
  return corrected(sum.high, sum.low + (a.low + b.low));
}

CUBIN_PORTABLE DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

CUBIN_PORTABLE DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble product = exact_product(a.high, b.high);
  return corrected(product.high, product.low + (a.high * b.low + a.low * b.high));
}

CUBIN_PORTABLE DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double estimate = a.high / b.high;
  return corrected(estimate, (a - b * DoubleDouble{estimate}).high / b.high);
}

}  // namespace cubin::numeric
