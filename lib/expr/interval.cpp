#include "expr/interval.hpp"

namespace cubin::expr {
namespace {

std::optional<Interval> interval_of_type(ElementType type) {
  if (size_of(type) == 8) return std::nullopt;
  const auto half = static_cast<Int64>(top_bit(type));
  return is_signed_integer(type) ? Interval{-half, half - 1} : Interval{0, 2 * half - 1};
}

/// For an operator that only rises or only falls with each operand, and so has its extremes at the corners.
template <Op Operator>
std::optional<Interval> between_corners(Interval a, Interval b) {
  Int64Arithmetic math;
  const auto at = [&](Int64 x, Int64 y) { return operate<Operator>(math, {}, x, y); };
  const auto [low, high] = std::minmax({at(a.low, b.low), at(a.low, b.high), at(a.high, b.low), at(a.high, b.high)});
  return math.has_stopped ? std::nullopt : std::optional(Interval{low, high});
}

std::optional<Interval> combine(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::add: return between_corners<Op::add>(a, b);
    case Op::subtract: return between_corners<Op::subtract>(a, b);
    case Op::multiply: return between_corners<Op::multiply>(a, b);
    case Op::min: return between_corners<Op::min>(a, b);
    case Op::max: return between_corners<Op::max>(a, b);
    case Op::shift_left: return between_corners<Op::shift_left>(a, b);
    case Op::shift_right: return between_corners<Op::shift_right>(a, b);
    case Op::power: return a.low > 0 ? between_corners<Op::power>(a, b) : std::nullopt;
    case Op::floor_divide: return b.low > 0 ? between_corners<Op::floor_divide>(a, b) : std::nullopt;
    case Op::remainder:
      if (b.low <= 0) return std::nullopt;
      return a.low == a.high && b.low == b.high ? between_corners<Op::remainder>(a, b) : Interval{0, b.high - 1};
    case Op::bit_and: return b.low >= 0 ? std::optional(Interval{0, b.high}) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Interval> find_interval(const Node& node, LocalIntervals locals, bool uses_types) {
  if (node.type != Type::integer) return std::nullopt;
  if (uses_types && (is_read(node) || node.op == Op::integer_cast)) return interval_of_type(node.element);
  if (uses_types && (node.op == Op::compare || node.op == Op::logical_not)) return Interval{0, 1};
  if (node.op == Op::local) return node.slot < locals.size() ? locals[node.slot] : std::nullopt;
  if (node.op == Op::constant) {
    const auto& exact = std::get<numeric::Integer>(node.value);
    const auto value = static_cast<Int64>(exact.wrapped());
    return exact == value ? std::optional(Interval{value, value}) : std::nullopt;
  }
  if (node.op != Op::negate && node.operands.size() != 2) return std::nullopt;
  const std::optional<Interval> a = find_interval(node.operands[0], locals, uses_types);
  if (!a) return std::nullopt;
  if (node.op == Op::negate) return combine(Op::subtract, {}, *a);
  const std::optional<Interval> b = find_interval(node.operands[1], locals, uses_types);
  return b ? combine(node.op, *a, *b) : std::nullopt;
}

}  // namespace

std::optional<Interval> interval_of(const Node& node, LocalIntervals locals) {
  return find_interval(node, locals, false);
}

std::optional<Interval> interval_by_types(const Node& node, LocalIntervals locals) {
  return find_interval(node, locals, true);
}

std::optional<Int64> known_value(const Node& node, LocalIntervals locals) {
  const std::optional<Interval> values = interval_of(node, locals);
  return values && values->low == values->high ? std::optional(values->low) : std::nullopt;
}

std::optional<Interval> interval_of_variable(const Node& loop, LocalIntervals locals) {
  const std::optional<Interval> start = interval_of(loop.operands[0], locals);
  const std::optional<Interval> stop = interval_of(loop.operands[1], locals);
  if (!start || !stop || start->low >= stop->high || known_value(loop.operands[2]) != 1) return std::nullopt;
  return Interval{start->low, stop->high - 1};
}

}  // namespace cubin::expr
