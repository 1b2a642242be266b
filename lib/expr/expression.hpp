// An expression bound to one case of a spec: variables have become constants, buffers have become indexes, and every
// node has a static type. Conversions are explicit nodes, so both operands of an operator have the same type.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "expr/formula.hpp"
#include "expr/operators.hpp"

namespace cubin::expr {

/// True and False are the integers 1 and 0. A real is a double.
enum class Type : std::uint8_t { integer, real };

/// A set of local variables, with a bit for each slot. The slots from 63 on share the last bit, which is never cleared.
using LocalSet = std::uint64_t;
constexpr LocalSet local_bit(std::size_t slot) { return LocalSet{1} << std::min<std::size_t>(slot, 63); }
constexpr LocalSet unshared_bit(std::size_t slot) { return local_bit(slot) & ~local_bit(63); }

struct Node {
  Op op = Op::constant;
  Type type = Type::integer;
  std::uint32_t offset = 0;  ///< The position in the formula's text, for error messages.
  std::vector<Node> operands{};
  std::size_t slot = 0;   ///< A local variable, a buffer or a set of Orders; see Op.
  ElementType element{};  ///< For reads and casts.
  numeric::Number value{};
  LocalSet locals = ~LocalSet{0};  ///< The variables that it may read, other than those of its own loops.
};

inline bool is_read(const Node& node) { return node.op == Op::read_initial || node.op == Op::read_final; }

inline bool is_clause(const Node& node) { return node.op == Op::loop || node.op == Op::filter; }
inline bool is_reduction(const Node& node) { return !node.operands.empty() && node.operands.front().op == Op::loop; }

/// The reductions at or below the node that are not inside another, in the order of their operands.
inline std::vector<const Node*> outermost_reductions(const Node& node) {
  if (is_reduction(node)) return {&node};
  std::vector<const Node*> found;
  for (const Node& operand : node.operands) {
    const std::vector<const Node*> below = outermost_reductions(operand);
    found.insert(found.end(), below.begin(), below.end());
  }
  return found;
}

/// Whether the node, or any below it, satisfies the predicate.
template <typename Predicate>
bool contains(const Node& node, const Predicate& predicate) {
  return predicate(node) || std::any_of(node.operands.begin(), node.operands.end(),
                                        [&](const Node& operand) { return contains(operand, predicate); });
}

inline bool has_loop(const Node& node) {
  return contains(node, [](const Node& part) { return part.op == Op::loop; });
}

inline std::size_t node_count(const Node& node) {
  std::size_t count = 1;
  for (const Node& operand : node.operands) count += node_count(operand);
  return count;
}

// The local variables are `i`, then `i0` to `i7`, then the loop variables from the outermost in.
inline constexpr std::size_t kFlatIndexSlot = 0;
inline constexpr std::size_t kFirstAxisSlot = 1;
inline constexpr std::size_t kFirstLoopSlot = kFirstAxisSlot + numeric::kMaxAxes;

struct Expression {
  Formula formula;
  Node root{};
  std::optional<std::size_t> subject{};  ///< The buffer or let for each of whose elements it is evaluated, if any.
  std::size_t local_count = kFirstLoopSlot;
  bool uses_index = false;  ///< `i`, or an axis index.
  bool uses_axes = false;
  bool reads_final = false;                  ///< Directly, or through a let.
  bool is_recurrence = false;                ///< It is a let's value, and reads that let's earlier elements.
  std::vector<std::size_t> initial_reads{};  ///< The buffers whose initial contents it reads, and the other lets.

  [[nodiscard]] bool has_loop() const { return local_count > kFirstLoopSlot; }
};

}  // namespace cubin::expr
