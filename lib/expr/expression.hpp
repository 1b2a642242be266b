// An expression bound to one case: variables are constants, buffers are numbers, and every node has a static type.
// Conversions are explicit nodes, so the operands of arithmetic always have the type that it works in.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "expr/formula.hpp"
#include "numeric/element_type.hpp"

namespace cubin::expr {

/// True and False are the integers 1 and 0.
enum class Type : std::uint8_t { integer, real };

enum class Op : std::uint8_t {
  constant,      ///< `value`
  local,         ///< `slot`: the flat index, an axis or a loop variable
  read_initial,  ///< Buffer `slot`, at one flat index or one for each axis
  read_final,
  address,  ///< Of an element of buffer `slot`

  to_real,
  truncate,
  floor,
  ceil,
  cast,  ///< To `element`: a float type rounds, an integer type wraps.
  to_bits,
  from_bits,

  negate,
  invert,
  absolute,
  add,
  subtract,
  multiply,
  divide,  ///< Real, even if the operands are integers.
  floor_divide,
  remainder,
  power,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  least,  ///< Of the operands
  greatest,

  sqrt,
  exp,
  exp2,
  log,
  log2,
  sin,
  cos,
  tanh,
  erf,
  is_nan,

  compare,  ///< The first operand, and then links. These are the one place where types mix: comparison is exact.
  link,     ///< The set of Orders in `slot` that may hold between the previous value and its operand
  logical_not,
  logical_and,  ///< Gives an operand, as in Python.
  logical_or,
  select,  ///< Condition, then, else

  // Reductions. The operand is a loop.
  sum_over,
  least_over,
  greatest_over,
  all_over,
  any_over,
  loop,    ///< Local `slot` runs over start, stop, step; the fourth operand is a loop, a filter or the element.
  filter,  ///< Condition, and likewise.
};

enum Order : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

struct Node {
  Op op = Op::constant;
  Type type = Type::integer;
  std::uint32_t offset = 0;  ///< In the formula's text, for errors.
  std::vector<Node> operands{};
  std::size_t slot = 0;
  numeric::ElementType element{};
  numeric::Number value{};
};

/// Whether a link is `<` or its kin, and not `==` or `!=`.
inline bool is_ordering(const Node& link) { return ((link.slot & kLess) == 0) != ((link.slot & kGreater) == 0); }

inline bool is_read(const Node& node) { return node.op == Op::read_initial || node.op == Op::read_final; }

/// Whether the node, or any below it, satisfies the predicate.
template <typename Predicate>
bool contains(const Node& node, const Predicate& predicate) {
  return predicate(node) || std::any_of(node.operands.begin(), node.operands.end(),
                                        [&](const Node& operand) { return contains(operand, predicate); });
}

// The locals are `i`, then `i0` to `i7`, then the loop variables.
inline constexpr std::size_t kFlatIndexSlot = 0;
inline constexpr std::size_t kFirstAxisSlot = 1;
inline constexpr std::size_t kFirstLoopSlot = 9;

struct Expression {
  Formula formula;
  Node root{};
  std::optional<std::size_t> subject{};  ///< The buffer whose elements it gives.
  std::size_t local_count = kFirstLoopSlot;
  bool uses_index = false;
  bool uses_axes = false;
  bool reads_final = false;
  std::vector<std::size_t> initial_reads{};  ///< The buffers whose initial contents it reads.

  [[nodiscard]] bool has_loop() const { return local_count > kFirstLoopSlot; }
};

}  // namespace cubin::expr
