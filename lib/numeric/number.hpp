// The values of the expression language, and their conversion to and from the bits of elements.
#pragma once

#include <string>
#include <variant>

#include "numeric/element_type.hpp"
#include "numeric/integer.hpp"

namespace cubin::numeric {

using Number = std::variant<Integer, double>;

double to_double(const Number& number);

/// The integer that the number equals, if there is one: 4.0 counts.
std::optional<Integer> to_whole(const Number& number);

/// As Python prints it.
std::string text_of(const Number& number);

/// The value of an integer or bool element.
inline Integer decode_integer(ElementType type, std::uint64_t bits) {
  if (!is_signed_integer(type)) return bits;
  return sign_extended(type, bits);
}

/// The value of any element.
Number decode(ElementType type, std::uint64_t bits);

/// The least and greatest values of an integer or bool type.
Integer least_of(ElementType type);
Integer greatest_of(ElementType type);

/// The bits that store the number. A float type rounds, once; an integer type refuses what it cannot hold.
std::uint64_t encode(ElementType type, const Number& number);

/// An element's value, in the fewest digits that convert back to the same bits.
std::string text_of(ElementType type, std::uint64_t bits);

}  // namespace cubin::numeric
