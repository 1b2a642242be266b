// Literals, constant expressions, and the initial values of variables.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cubin::ptx {

struct Constant {
  enum class Kind : std::uint8_t { integer, f32, f64 };

  Kind kind = Kind::integer;
  std::uint64_t bits = 0;

  /// The bits of the constant as an operand of `type`. A float is converted if `type` is a float of another width.
  [[nodiscard]] std::uint64_t bits_as(const Type& type) const;
};

/// A float literal, or an integer expression in C's notation.
Constant parse_constant(Lexer& lexer);

/// One element: a constant, or a symbol's address plus a constant.
struct InitialValue {
  Constant constant;
  std::string_view symbol{};
  std::uint64_t mask = ~std::uint64_t{0};  ///< `0xFF00(symbol)` is one byte of an address, in a packed struct.
};

std::vector<InitialValue> parse_initial_values(const Variable& variable);

}  // namespace cubin::ptx
