// The integers that define the language: up to 128 bits, with an Error for anything that has no result.
#pragma once

#include <algorithm>
#include <bit>

#include "expr/int64_arithmetic.hpp"
#include "numeric/number.hpp"
#include "numeric/type_names.hpp"
#include "support/error.hpp"

namespace cubin::expr {

struct ExactArithmetic : StatusFlags {
  using Int = numeric::Integer;

  // Python's operators and conversions.
  static Int add(const Int& a, const Int& b) { return a + b; }
  static Int subtract(const Int& a, const Int& b) { return a - b; }
  static Int negate(const Int& a) { return -a; }
  static Int multiply(const Int& a, const Int& b) { return a * b; }
  static double divide(const Int& a, const Int& b) { return true_divide(a, b); }
  static Int floor_divide(const Int& a, const Int& b) { return numeric::floor_divide(a, b); }
  static Int floor_remainder(const Int& a, const Int& b) { return numeric::floor_remainder(a, b); }
  static Int power(const Int& a, const Int& b) { return numeric::power(a, b); }
  static Int shift_left(const Int& a, const Int& b) { return a << b; }
  static Int shift_right(const Int& a, const Int& b) { return a >> b; }
  /// Of the magnitude, as Python's int.bit_count().
  static Int popcount(const Int& a) {
    return std::popcount(Uint64(a.magnitude())) + std::popcount(Uint64(a.magnitude() >> 64));
  }
  static double to_double(const Int& a) { return a.to_double(); }
  static Int truncate(double a) { return Int::truncating(a); }
  static Order mixed_order(const Int& a, double b) {
    const std::partial_ordering order = numeric::compare(a, b);
    return std::is_lt(order) ? kLess : std::is_eq(order) ? kEqual : std::is_gt(order) ? kGreater : kUnordered;
  }

  /// The value modulo 2^64.
  static Uint64 wrapped(const Int& a) { return a.wrapped(); }
  static bool is_index_below(const Int& a, Uint64 limit) { return a.is_index_below(limit); }

  // Between values and the bits of elements.
  static Int decode(ElementType type, Uint64 bits) { return decode_integer(type, bits); }
  static Uint64 encode(ElementType type, const numeric::Number& a) { return numeric::encode(type, a); }

  /// The integer as a bit pattern of the type's width. It may be negative, as when read from a signed buffer.
  static Uint64 checked_bits(ElementType type, const Int& a) {
    const Uint64 mask = numeric::low_bits(width_of(type));
    if (a > mask || a < -Int(top_bit(type)))
      refuse("{} has more than the {} bits of {}", a.text(), width_of(type), name_of(type));
    return a.wrapped() & mask;
  }

  /// The value as part of a tolerance. NaN and infinity allow nothing, so that no element goes unchecked.
  static double checked_allowance(double a) {
    if (a < 0) refuse("a tolerance may not be negative, but this is {}", a);
    return numeric::is_finite(a) ? a : 0;
  }

  /// len(range(start, stop, step)), capped at 2^64 - 1, which no loop reaches.
  static Uint64 range_length(const Int& start, const Int& stop, const Int& step) {
    if (step.is_zero()) refuse("the step of a range may not be 0");
    if (step.is_negative() ? start <= stop : start >= stop) return 0;
    return std::min<Int>(step == 1 ? stop - start : -floor_divide(start - stop, step), ~Uint64{0}).wrapped();
  }
  /// The next value of a loop variable.
  static Int advance(const Int& a, const Int& step) { return a + step; }
};

}  // namespace cubin::expr
