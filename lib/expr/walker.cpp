#include "expr/walker.hpp"

#include "expr/evaluator.hpp"

namespace cubin::expr {
namespace {

using numeric::Integer;
using numeric::Number;

template <Op Operator>
Number operate_on_numbers(ElementType type, const Number& a, const Number& b) {
  return std::visit(
      [&]<typename Operand>(const Operand& first) -> Number {
        ExactArithmetic math;
        if constexpr (std::is_empty_v<decltype(operate<Operator>(math, type, first))>) {
          throw std::logic_error("no node has such operands");
        } else {
          return operate<Operator>(math, type, first, std::get<Operand>(b));
        }
      },
      a);
}

}  // namespace

Walker::Walker(const Expression& expression, std::span<const BufferView> buffers, std::uint64_t index)
    : expression_(expression), buffers_(buffers), locals_(expression.local_count), index_(index) {
  locals_[kFlatIndexSlot] = index;
  if (!expression.uses_axes) return;
  const numeric::Coordinates coordinates = buffers[expression.subject.value()].layout->coordinates_of(index);
  std::copy(coordinates.begin(), coordinates.end(), locals_.begin() + kFirstAxisSlot);
}

Walker::Value Walker::value_of(const Node& node) {
  if (is_reduction(node)) return reduce(node);
  switch (node.op) {
    case Op::constant: return node.value;
    case Op::local: return locals_[node.slot];
    case Op::read_initial:
    case Op::read_final:
    case Op::address: return element(node);
    case Op::compare: return comparison(node);
    case Op::logical_and:
    case Op::logical_or: {
      const Value first = value_of(node.operands[0]);
      return first && is_true(*first) == (node.op == Op::logical_and) ? value_of(node.operands[1]) : first;
    }
    case Op::select: {
      const Value condition = value_of(node.operands[0]);
      return condition ? value_of(node.operands[is_true(*condition) ? 1 : 2]) : std::nullopt;
    }
    default: return operation(node);
  }
}

Number Walker::apply(Op op, ElementType type, const Number& a, const Number& b) {
#define CUBIN_ROW(name, ...) operate_on_numbers<Op::name>,
  static constexpr std::array kRows{CUBIN_OPERATORS(CUBIN_ROW)};
#undef CUBIN_ROW
  return kRows.at(static_cast<std::size_t>(op))(type, a, b);
}

Walker::Value Walker::operation(const Node& node) {
  Value result = value_of(node.operands[0]);
  const auto fold = [&](const Value& next) -> Value {
    if (!result || !next) return std::nullopt;
    return blaming(&node, [&] { return apply(node.op, node.element, *result, *next); });
  };
  if (node.operands.size() == 1) return fold(result);
  for (const Node& operand : std::span(node.operands).subspan(1)) result = fold(value_of(operand));
  return result;
}

Walker::Value Walker::comparison(const Node& node) {
  Value left = value_of(node.operands[0]);
  for (const Node& link : std::span(node.operands).subspan(1)) {
    const Value right = value_of(link.operands[0]);
    if (!left || !right) return std::nullopt;
    const auto holds = [&](const auto& a, const auto& b) {
      ExactArithmetic math;
      return compare(math, static_cast<unsigned>(link.slot), a, b);
    };
    if (!std::visit(holds, *left, *right)) return Integer(0);
    left = right;
  }
  return Integer(1);
}

/// A read, or an address, which may also be that of the buffer's end.
Walker::Value Walker::element(const Node& node) {
  const numeric::Layout& layout = *buffers_[node.slot].layout;
  const std::uint64_t flat_limit = layout.count + (node.op == Op::address ? 1 : 0);
  std::uint64_t flat = 0;
  bool is_known = true;
  for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
    const Value value = value_of(node.operands[axis]);
    is_known &= value.has_value();
    if (!value) continue;
    const auto& index = std::get<Integer>(*value);
    const std::uint64_t size = node.operands.size() == 1 ? flat_limit : layout.shape[axis];
    if (!index.is_index_below(size)) fail(&node, describe_bad_index(layout, node, axis, index));
    flat = flat * size + index.wrapped();
  }
  if (!is_known) return std::nullopt;
  if (node.op == Op::address) return Integer(buffers_[node.slot].address + flat * size_of(layout.type));
  if (expression_.is_recurrence && node.slot == expression_.subject && flat >= index_)
    fail(&node, describe_later_read(layout, flat));
  return read(node, flat);
}

void Walker::fail(const Node* blamed, std::string_view cause) const {
  const numeric::Layout* const subject = expression_.subject ? buffers_[*expression_.subject].layout : nullptr;
  refuse("{}", locate_failure(expression_.formula, blamed, subject, index_, cause));
}

}  // namespace cubin::expr
