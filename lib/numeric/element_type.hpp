#pragma once

#include "numeric/portable.hpp"

namespace cubin::numeric {

inline constexpr std::uint64_t kMaxAxes = 8;

/// What a buffer or a scalar argument holds. An element is passed around as the low bits of a uint64_t. Complex numbers
/// are pairs of elements, so they do not appear here. The order matters: the functions below test ranges of it.
enum class ElementType : std::uint8_t {
  boolean,
  u4,
  u8,
  u16,
  u32,
  u64,
  s4,
  i8,
  i16,
  i32,
  i64,
  e2m1,
  e8m0,
  e4m3,
  e5m2,
  f16,
  bf16,
  f32,
  f64
};

CUBIN_PORTABLE constexpr bool is_float(ElementType type) { return type >= ElementType::e2m1; }

CUBIN_PORTABLE constexpr bool is_signed_integer(ElementType type) {
  return type >= ElementType::s4 && type <= ElementType::i64;
}

CUBIN_PORTABLE constexpr bool is_four_bit(ElementType type) {
  return type == ElementType::u4 || type == ElementType::s4 || type == ElementType::e2m1;
}

/// The bytes of an element in an array. A four-bit element has a byte to itself, until it is packed (field.hpp).
CUBIN_PORTABLE constexpr unsigned size_of(ElementType type) {
  switch (type) {
    case ElementType::u16:
    case ElementType::i16:
    case ElementType::f16:
    case ElementType::bf16: return 2;
    case ElementType::u32:
    case ElementType::i32:
    case ElementType::f32: return 4;
    case ElementType::u64:
    case ElementType::i64:
    case ElementType::f64: return 8;
    default: return 1;
  }
}

CUBIN_PORTABLE constexpr int width_of(ElementType type) {
  return is_four_bit(type) ? 4 : static_cast<int>(8 * size_of(type));
}

/// The highest bit, which is the sign where the type has one.
CUBIN_PORTABLE constexpr std::uint64_t top_bit(ElementType type) { return std::uint64_t{1} << (width_of(type) - 1); }

/// The value of a signed integer element.
CUBIN_PORTABLE constexpr std::int64_t sign_extended(ElementType type, std::uint64_t bits) {
  return static_cast<std::int64_t>((bits ^ top_bit(type)) - top_bit(type));
}

/// The number of stored bits in a float type's significand.
CUBIN_PORTABLE constexpr int fraction_width(ElementType type) {
  switch (type) {
    case ElementType::e2m1: return 1;
    case ElementType::e8m0: return 0;
    case ElementType::e4m3: return 3;
    case ElementType::e5m2: return 2;
    case ElementType::f16: return 10;
    case ElementType::bf16: return 7;
    case ElementType::f32: return 23;
    default: return 52;
  }
}

CUBIN_PORTABLE constexpr int exponent_width(ElementType type) {
  return type == ElementType::e8m0 ? 8 : width_of(type) - 1 - fraction_width(type);
}

/// A key that orders elements as their values do, and in which neighbouring values differ by one. Both zeros of a
/// float type have the same key. Meaningless for NaN.
CUBIN_PORTABLE constexpr std::uint64_t rank_of(ElementType type, std::uint64_t bits) {
  const std::uint64_t sign = top_bit(type);
  if (type == ElementType::e8m0) return bits;  // The only float without a sign.
  if (is_float(type)) return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
  return is_signed_integer(type) ? bits ^ sign : bits;
}

/// The inverse of rank_of, for a float type.
CUBIN_PORTABLE constexpr std::uint64_t float_with_rank(ElementType type, std::uint64_t rank) {
  const std::uint64_t sign = top_bit(type);
  if (type == ElementType::e8m0) return rank;
  return rank < sign ? (sign - rank) | sign : rank - sign;
}

/// The inverse of rank_of, for any type.
CUBIN_PORTABLE constexpr std::uint64_t element_with_rank(ElementType type, std::uint64_t rank) {
  return is_float(type) ? float_with_rank(type, rank) : rank_of(type, rank);
}

}  // namespace cubin::numeric
