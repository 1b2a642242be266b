// Literals, constant expressions, and the initial values of variables.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cubin::ptx {

struct Constant {
  enum class Kind : std::uint8_t { s64, u64, f32, f64 };

  Kind kind = Kind::s64;
  std::uint64_t bits = 0;

  [[nodiscard]] bool is_integer() const { return kind == Kind::s64 || kind == Kind::u64; }

  /// The bits of the constant as an operand of `type`. A float is converted if `type` is a float of another width.
  [[nodiscard]] std::uint64_t bits_as(const Type& type) const;
};

/// An expression with C's operators, on 64-bit integers or on doubles.
Constant parse_constant(Lexer& lexer);

/// What follows a name in `name + 4`. 0 if nothing does.
Constant parse_offset(Lexer& lexer);

/// One element: a constant, or a symbol's address plus a constant.
struct InitialValue {
  Constant constant;  ///< Its bits are those of the variable's type.
  std::string_view symbol{};
  std::uint64_t mask = ~std::uint64_t{0};  ///< `0xFF00(symbol)` is one byte of an address, in a packed struct.
};

/// In the order of the elements. Those that are left out at the end are 0.
std::vector<InitialValue> parse_initial_values(const Variable& variable);

}  // namespace cubin::ptx
