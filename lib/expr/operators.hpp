// What each operator, function and reduction of the expression language means. The host's evaluators and the generated
// GPU kernels all compile this file, so they cannot disagree.
//
// Reals are doubles everywhere. Integers come from a `Math` class: ExactArithmetic or Int64Arithmetic.
#pragma once

#include "expr/int64_arithmetic.hpp"

// To add a function, add a row here and its name to docs/expressions.md. The columns are:
//   1. Its name in Op.
//   2. How a spec spells it. Empty for those that are named after an element type, such as `f16` and `bits_f16`,
//      and for those that only the tool uses.
//   3. The number of operands.
//   4. Its result for integer operands `a` and `b`. If that is Undefined(), they are converted to reals.
//   5. Its result for real operands. If that is Undefined(), they are refused. Mixed operands are converted to reals.
// The C++ type of each result, Int or double, gives its type in the language. `type` is the element type in the name.
// clang-format off
#define CUBIN_OPERATORS(X)                                                                                    \
  X(plus,         "+",     1, Unchanged(),                  Unchanged())                                      \
  X(negate,       "-",     1, math.negate(a),               -a)                                               \
  X(invert,       "~",     1, ~a,                           Undefined())                                      \
  X(logical_not,  "not",   1, Int(a == 0),                  Int(a == 0))                                      \
  X(add,          "+",     2, math.add(a, b),               a + b)                                            \
  X(subtract,     "-",     2, math.subtract(a, b),          a - b)                                            \
  X(multiply,     "*",     2, math.multiply(a, b),          a * b)                                            \
  X(divide,       "/",     2, math.divide(a, b),            a / b)                                            \
  X(floor_divide, "//",    2, math.floor_divide(a, b),      elementary::floor_divide(a, b))                   \
  X(remainder,    "%",     2, math.floor_remainder(a, b),   elementary::floor_remainder(a, b))                \
  X(power,        "**",    2, math.power(a, b),             elementary::pow(a, b))                            \
  X(square,       "",      1, Undefined(),                  a * a)                                            \
  X(bit_and,      "&",     2, a & b,                        Undefined())                                      \
  X(bit_or,       "|",     2, a | b,                        Undefined())                                      \
  X(bit_xor,      "^",     2, a ^ b,                        Undefined())                                      \
  X(shift_left,   "<<",    2, math.shift_left(a, b),        Undefined())                                      \
  X(shift_right,  ">>",    2, math.shift_right(a, b),       Undefined())                                      \
  X(abs,          "abs",   1, a < 0 ? math.negate(a) : a,   fabs(a))                                          \
  X(min,          "min",   2, b < a ? b : a,                math.replace_if(b < a, a, b))                     \
  X(max,          "max",   2, b > a ? b : a,                math.replace_if(b > a, a, b))                     \
  X(sqrt,         "sqrt",  1, Undefined(),                  sqrt(a))                                          \
  X(rsqrt,        "rsqrt", 1, Undefined(),                  1 / sqrt(a))                                      \
  X(exp,          "exp",   1, Undefined(),                  elementary::exp(a))                               \
  X(exp2,         "exp2",  1, Undefined(),                  elementary::exp2(a))                              \
  X(expm1,        "expm1", 1, Undefined(),                  elementary::expm1(a))                             \
  X(log,          "log",   1, Undefined(),                  elementary::log(a))                               \
  X(log2,         "log2",  1, Undefined(),                  elementary::log2(a))                              \
  X(log1p,        "log1p", 1, Undefined(),                  elementary::log1p(a))                             \
  X(sin,          "sin",   1, Undefined(),                  elementary::sin(math.checked_angle(a)))           \
  X(cos,          "cos",   1, Undefined(),                  elementary::cos(math.checked_angle(a)))           \
  X(atan2,        "atan2", 2, Undefined(),                  elementary::atan2(a, b))                          \
  X(tanh,         "tanh",  1, Undefined(),                  elementary::tanh(a))                              \
  X(erf,          "erf",   1, Undefined(),                  elementary::erf(a))                               \
  X(is_nan,       "isnan", 1, Undefined(),                  Int(numeric::is_nan(a)))                          \
  X(is_infinite,  "isinf", 1, Undefined(),                  Int(fabs(a) == numeric::infinity()))              \
  X(popcount,  "popcount", 1, math.popcount(a),             Undefined())                                      \
  X(floor,        "floor", 1, Unchanged(),                  math.truncate(floor(a)))                          \
  X(ceil,         "ceil",  1, Unchanged(),                  math.truncate(ceil(a)))                           \
  X(round,        "round", 1, Unchanged(),                  math.truncate(rint(a)))                           \
  X(truncate,     "int",   1, Unchanged(),                  math.truncate(a))                                 \
  X(to_real,      "float", 1, math.to_double(a),            Unchanged())                                      \
  X(allowance,    "",      1, Undefined(),                  math.checked_allowance(a))                        \
  X(integer_cast, "",      1, wrap_to(math, type, a),       wrap_to(math, type, math.truncate(a)))            \
  X(float_cast,   "",      1, round_to(math, type, a),      round_to(math, type, a))                          \
  X(to_bits,      "",      1, bits_of(math, type, a),       bits_of(math, type, a))                           \
  X(from_bits,    "",      1, numeric::decode_float(type, math.checked_bits(type, a)), Undefined())
// clang-format on

namespace cubin::expr {

namespace elementary = numeric::elementary;

/// The kind of a Node. The comments name the Node's fields and operands.
enum class Op : std::uint8_t {
#define CUBIN_NAME(name, ...) name,
  CUBIN_OPERATORS(CUBIN_NAME)
#undef CUBIN_NAME

      constant,  ///< `value`
  local,         ///< Local variable `slot`: the flat index, an axis index or a loop variable.
  read_initial,  ///< An element of buffer or let `slot`, at one flat index or at one index for each axis.
  read_final,
  address,  ///< The device address of an element of buffer `slot`.

  // These evaluate an operand only if its value is needed.
  compare,      ///< A chain such as a < b <= c: the first value, then a link for each further one.
  link,         ///< `slot` has the Orders that may hold between the previous value and this node's operand.
  logical_and,  ///< The result is one of the operands, as in Python.
  logical_or,
  select,  ///< Condition, then, else.

  // Reductions. The operand is a loop.
  sum_over,
  min_over,
  max_over,
  all_over,
  any_over,
  loop,    ///< Start, stop, step and body. Sets local variable `slot`. A body is a loop, a filter or the term.
  filter,  ///< Condition and body.
};

struct Undefined {};
struct Unchanged {};  ///< The result is the operand, so the operator gets no node.

template <typename Value>
inline constexpr bool kIsReal = false;
template <>
inline constexpr bool kIsReal<double> = true;

template <typename Math, typename Int>
CUBIN_PORTABLE Int wrap_to(Math& math, ElementType type, Int value) {
  return math.decode(type, math.wrapped(value) & numeric::low_bits(width_of(type)));
}

template <typename Math, typename Value>
CUBIN_PORTABLE double round_to(Math& math, ElementType type, Value value) {
  return numeric::decode_float(type, math.encode(type, value));
}

template <typename Math, typename Value>
CUBIN_PORTABLE auto bits_of(Math& math, ElementType type, Value value) {
  return math.decode(ElementType::u64, math.encode(type, value));
}

/// Computes one row of the table.
template <Op Operator, typename Math, typename Value>
CUBIN_PORTABLE auto operate([[maybe_unused]] Math& math, [[maybe_unused]] ElementType type,
                            [[maybe_unused]] const Value& a, [[maybe_unused]] const Value& b = Value()) {
  using Int [[maybe_unused]] = typename Math::Int;
#define CUBIN_RETURN(name, spelling, arity, on_integers, on_reals)           \
  if constexpr (Operator == Op::name && !kIsReal<Value>) return on_integers; \
  if constexpr (Operator == Op::name && kIsReal<Value>) return on_reals;
  CUBIN_OPERATORS(CUBIN_RETURN)
#undef CUBIN_RETURN
}

/// Whether the order of `a` and `b` is among the `accepted` Orders. An integer is compared with a real exactly.
template <typename Math, typename A, typename B>
CUBIN_PORTABLE bool compare(Math& math, unsigned accepted, const A& a, const B& b) {
  Order order = kUnordered;
  if constexpr (kIsReal<A> == kIsReal<B>) {
    order = order_of(a, b);
  } else if constexpr (kIsReal<B>) {
    order = math.mixed_order(a, b);
  } else {
    order = math.mixed_order(math.negate(b), -a);
  }
  const bool is_equality = ((accepted & kLess) == 0) == ((accepted & kGreater) == 0);
  math.has_dropped_nan |= order == kUnordered && !is_equality;
  return (order & accepted) != 0;
}

/// A reduction of some consecutive terms. Accumulators can be merged in order, so threads can share a long reduction.
template <Op Reduction, typename Term>
struct Accumulator {
  static constexpr bool kIsExtreme = Reduction == Op::min_over || Reduction == Op::max_over;
  static constexpr bool kCanStopEarly = Reduction == Op::all_over || Reduction == Op::any_over;
  static constexpr bool kIsRounded = false;

  Term value = 0;  ///< For `all` and `any`, nonzero once a term has decided the result.

  // For `min` and `max`. As in Python, a NaN is the result if it is the first term, and is skipped otherwise.
  bool has_number = false;
  bool has_nan = false;
  bool starts_with_nan = false;

  /// Returns whether later terms can still change the result.
  template <typename Math>
  CUBIN_PORTABLE bool add(Math& math, const Term& term) {
    bool is_nan = false;
    if constexpr (kIsReal<Term>) is_nan = numeric::is_nan(term);
    if constexpr (kCanStopEarly) {
      math.has_dropped_nan |= is_nan;
      return merge(math, {Term((term != 0) == (Reduction == Op::any_over))});
    } else {
      return merge(math, {term, !is_nan, is_nan, is_nan});
    }
  }

  /// Appends the terms of `next`. Returns what `add` does.
  template <typename Math>
  CUBIN_PORTABLE bool merge(Math& math, const Accumulator& next) {
    if constexpr (kIsExtreme) {
      constexpr Op kOperator = Reduction == Op::min_over ? Op::min : Op::max;
      if (is_undefined()) starts_with_nan = next.starts_with_nan;
      if (next.has_number) value = has_number ? operate<kOperator>(math, {}, value, next.value) : next.value;
      has_number |= next.has_number;
      has_nan |= next.has_nan;
    } else {
      value = operate<Op::add>(math, {}, value, next.value);
    }
    return !kCanStopEarly || value == 0;
  }

  /// Whether it is a `min` or `max` of no terms.
  [[nodiscard]] CUBIN_PORTABLE bool is_undefined() const { return kIsExtreme && !has_number && !has_nan; }

  template <typename Math>
  CUBIN_PORTABLE auto result([[maybe_unused]] Math& math) const {
    if constexpr (kCanStopEarly) {
      return typename Math::Int((value != 0) == (Reduction == Op::any_over));
    } else if constexpr (kIsExtreme && kIsReal<Term>) {
      math.has_dropped_nan |= has_nan && !starts_with_nan;
      return starts_with_nan ? numeric::quiet_nan() : value;
    } else {
      return value;
    }
  }
};

/// A sum of reals is rounded, so its order matters: see numeric/summation.hpp. It is a bare double, so that an array of
/// them vectorises.
template <>
struct Accumulator<Op::sum_over, double> {
  static constexpr bool kCanStopEarly = false;
  static constexpr bool kIsRounded = true;

  double value = 0;

  CUBIN_PORTABLE bool add(StatusFlags& /*math*/, double term) {
    value += term;
    return true;
  }
  CUBIN_PORTABLE bool merge(StatusFlags& math, const Accumulator& next) { return add(math, next.value); }
  [[nodiscard]] CUBIN_PORTABLE static bool is_undefined() { return false; }
  CUBIN_PORTABLE double result(StatusFlags& /*math*/) const { return value; }
};

}  // namespace cubin::expr
