#include "numeric/integer.hpp"

#include <bit>
#include <cmath>
#include <functional>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::numeric {
namespace {

using Magnitude = Integer::Magnitude;

constexpr int kMagnitudeBits = 128;
constexpr int kDoubleDigits = 53;

int bit_width(Magnitude value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<std::uint64_t>(value));
}

unsigned digit_value(char c) {
  if (is_digit(c)) return static_cast<unsigned>(c - '0');
  return is_letter(c) ? static_cast<unsigned>((c | 0x20) - 'a') + 10 : ~0U;
}

void check_divisor(const Integer& divisor) {
  if (divisor.is_zero()) refuse("integer division by zero");
}

void check_shift(const Integer& count) {
  if (count.is_negative()) refuse("a shift count may not be negative, but this one is {}", count.text());
}

/// Applies `operation` to the low 128 bits of two's complement, and to the sign that fills all the others.
template <typename Operation>
Integer bitwise(const Integer& a, const Integer& b, Operation operation) {
  const auto low_part = [](const Integer& value) {
    return value.is_negative() ? -value.magnitude() : value.magnitude();
  };
  const Magnitude low = operation(low_part(a), low_part(b));
  const bool negative = operation(a.is_negative(), b.is_negative()) != 0;
  if (negative && low == 0) Integer::refuse_overflow();
  return {negative ? -low : low, negative};
}

}  // namespace

void Integer::refuse_overflow() { refuse("the integer result needs more than 128 bits"); }

std::optional<Integer> Integer::parse(std::string_view text, unsigned base) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  Integer value;
  for (const char c : text) {
    if (digit_value(c) >= base) return std::nullopt;
    value = value * base + digit_value(c);
  }
  return negative ? -value : value;
}

Integer Integer::truncating(double value) {
  if (!std::isfinite(value)) refuse("{} has no integer value", std::isnan(value) ? "nan" : "an infinity");
  if (std::fabs(value) >= 0x1p128) refuse_overflow();
  return {static_cast<Magnitude>(std::fabs(value)), value < 0};
}

double Integer::to_double_for_narrowing() const {
  const int excess = bit_width(magnitude_) - kDoubleDigits;
  if (excess <= 0) return to_double();
  const Magnitude kept = magnitude_ >> excess;
  const bool inexact = kept << excess != magnitude_;
  return Integer((inexact ? kept | 1 : kept) << excess, negative_).to_double();
}

std::string Integer::text() const { return formatted("{}{}", negative_ ? "-" : "", magnitude_); }

Integer floor_divide(const Integer& a, const Integer& b) {
  check_divisor(b);
  const Magnitude quotient = a.magnitude() / b.magnitude();
  if (a.is_negative() == b.is_negative()) return {quotient, false};
  return {quotient * b.magnitude() == a.magnitude() ? quotient : quotient + 1, true};
}

Integer floor_remainder(const Integer& a, const Integer& b) {
  check_divisor(b);
  const Magnitude remainder = a.magnitude() % b.magnitude();
  const bool wraps = remainder != 0 && a.is_negative() != b.is_negative();
  return {wraps ? b.magnitude() - remainder : remainder, b.is_negative()};
}

double true_divide(const Integer& a, const Integer& b) {
  check_divisor(b);
  if (a.is_zero() || bit_width(a.magnitude() | b.magnitude()) <= kDoubleDigits) return a.to_double() / b.to_double();

  // Long division to a few bits more than a double holds; the last of them then stands for all that remains.
  const Magnitude divisor = b.magnitude();
  Magnitude quotient = a.magnitude() / divisor;
  Magnitude remainder = a.magnitude() % divisor;
  int exponent = 0;
  for (; bit_width(quotient) < kDoubleDigits + 3; --exponent) {
    const bool bit = remainder >= divisor - remainder;
    remainder = bit ? remainder - (divisor - remainder) : 2 * remainder;
    quotient = 2 * quotient + (bit ? 1 : 0);
  }
  if (remainder != 0) quotient |= 1;
  return std::ldexp(Integer(quotient, a.is_negative() != b.is_negative()).to_double(), exponent);
}

Integer power(Integer base, const Integer& exponent) {
  if (exponent.is_negative()) {
    refuse("an integer has no negative power ({}); make the base a float, as in 2.0 ** -1", exponent.text());
  }
  Integer result = 1;
  for (Magnitude left = exponent.magnitude(); left != 0; left /= 2) {
    if (left % 2 != 0) result = result * base;
    if (left > 1) base = base * base;
  }
  return result;
}

Integer operator~(const Integer& a) { return -a - 1; }
Integer operator&(const Integer& a, const Integer& b) { return bitwise(a, b, std::bit_and<>()); }
Integer operator|(const Integer& a, const Integer& b) { return bitwise(a, b, std::bit_or<>()); }
Integer operator^(const Integer& a, const Integer& b) { return bitwise(a, b, std::bit_xor<>()); }

Integer operator<<(const Integer& a, const Integer& count) {
  check_shift(count);
  if (a.is_zero()) return a;
  if (count > kMagnitudeBits - bit_width(a.magnitude())) Integer::refuse_overflow();
  return {a.magnitude() << count.wrapped(), a.is_negative()};
}

Integer operator>>(const Integer& a, const Integer& count) {
  check_shift(count);
  const auto shifted = [&](Magnitude value) { return count < kMagnitudeBits ? value >> count.wrapped() : 0; };
  return a.is_negative() ? Integer(shifted(a.magnitude() - 1) + 1, true) : Integer(shifted(a.magnitude()), false);
}

std::partial_ordering compare(const Integer& a, double b) {
  if (std::isnan(b)) return std::partial_ordering::unordered;
  if (std::fabs(b) >= 0x1p128) return 0.0 <=> b;
  const Integer whole = Integer::truncating(b);
  if (a != whole) return a <=> whole;
  return std::trunc(b) <=> b;
}

}  // namespace cubin::numeric
