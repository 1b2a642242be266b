#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cubin::numeric {

/// An exact integer with Python's arithmetic: a sign and up to 128 bits, so that any product of two u64 values fits,
/// which it would not in an __int128. An operation whose result does not fit, or is undefined, throws an Error.
class Integer {
 public:
  using Magnitude = __uint128_t;

  constexpr Integer() = default;

  template <std::integral T>
  constexpr Integer(T value)  // NOLINT(google-explicit-constructor): lossless, like the built-in conversions.
      : magnitude_(static_cast<Magnitude>(value)) {
    if constexpr (std::signed_integral<T>) {
      negative_ = value < 0;
      if (negative_) magnitude_ = -magnitude_;
    }
  }

  constexpr Integer(Magnitude magnitude, bool negative)
      : magnitude_(magnitude), negative_(negative && magnitude != 0) {}

  /// Digits in the base, with an optional minus sign. Empty if there is anything else.
  static std::optional<Integer> parse(std::string_view text, unsigned base = 10);

  /// Drops the fraction.
  static Integer truncating(double value);

  [[nodiscard]] constexpr Magnitude magnitude() const { return magnitude_; }
  [[nodiscard]] constexpr bool is_negative() const { return negative_; }
  [[nodiscard]] constexpr bool is_zero() const { return magnitude_ == 0; }

  /// Whether it is from 0 to `limit - 1`.
  [[nodiscard]] constexpr bool is_index_below(std::uint64_t limit) const { return !negative_ && magnitude_ < limit; }

  /// The value modulo 2^64.
  [[nodiscard]] constexpr std::uint64_t wrapped() const {
    return static_cast<std::uint64_t>(negative_ ? -magnitude_ : magnitude_);
  }

  /// Rounds to nearest, ties to even.
  [[nodiscard]] double to_double() const {
    const auto low = static_cast<std::uint64_t>(magnitude_);
    const double size = low == magnitude_ ? static_cast<double>(low) : static_cast<double>(magnitude_);
    return negative_ ? -size : size;
  }

  /// Rounds an inexact value to the neighbour whose last bit is odd. Rounding that to a narrower type then gives what
  /// rounding the integer itself would.
  [[nodiscard]] double to_double_for_narrowing() const;

  [[nodiscard]] std::string text() const;

  friend constexpr bool operator==(const Integer& a, const Integer& b) = default;

  friend constexpr std::strong_ordering operator<=>(const Integer& a, const Integer& b) {
    if (a.negative_ != b.negative_) return b.negative_ <=> a.negative_;
    return a.negative_ ? b.magnitude_ <=> a.magnitude_ : a.magnitude_ <=> b.magnitude_;
  }

  friend constexpr Integer operator-(const Integer& a) { return {a.magnitude_, !a.negative_}; }

  friend Integer operator+(const Integer& a, const Integer& b) {
    if (a.negative_ == b.negative_) {
      Magnitude sum = 0;
      if (__builtin_add_overflow(a.magnitude_, b.magnitude_, &sum)) refuse_overflow();
      return {sum, a.negative_};
    }
    if (a.magnitude_ >= b.magnitude_) return {a.magnitude_ - b.magnitude_, a.negative_};
    return {b.magnitude_ - a.magnitude_, b.negative_};
  }

  friend Integer operator-(const Integer& a, const Integer& b) { return a + -b; }

  friend Integer operator*(const Integer& a, const Integer& b) {
    Magnitude product = 0;
    if (__builtin_mul_overflow(a.magnitude_, b.magnitude_, &product)) refuse_overflow();
    return {product, a.negative_ != b.negative_};
  }

  [[noreturn]] static void refuse_overflow();

 private:
  Magnitude magnitude_ = 0;
  bool negative_ = false;  // Never set for zero.
};

/// Rounds towards minus infinity, so the remainder has the sign of the divisor.
Integer floor_divide(const Integer& a, const Integer& b);
Integer floor_remainder(const Integer& a, const Integer& b);

/// The double nearest to the exact quotient.
double true_divide(const Integer& a, const Integer& b);

Integer power(Integer base, const Integer& exponent);

// These act as on two's complement with infinitely many sign bits.
Integer operator~(const Integer& a);
Integer operator&(const Integer& a, const Integer& b);
Integer operator|(const Integer& a, const Integer& b);
Integer operator^(const Integer& a, const Integer& b);
Integer operator<<(const Integer& a, const Integer& count);
Integer operator>>(const Integer& a, const Integer& count);

/// Exact: the integer is not rounded first.
std::partial_ordering compare(const Integer& a, double b);

}  // namespace cubin::numeric
