#include "expr/dimensions.hpp"

#include "expr/typing.hpp"

namespace cubin::expr {
namespace {

/// The variable that the node is, or is a coordinate of.
const Node* variable_behind(const Node& node) {
  if (node.op == Op::local) return &node;
  if ((node.op != Op::floor_divide && node.op != Op::remainder) || known_value(node.operands[1]).value_or(0) <= 0)
    return nullptr;
  const Node* const variable = variable_behind(node.operands[0]);
  return variable != nullptr && variable->slot < kFirstLoopSlot ? variable : nullptr;
}

void collect_indexes(const Node& node, std::size_t outer_local_count, std::vector<const Node*>& found) {
  const Node* const variable = variable_behind(node);
  if (variable == nullptr) {
    for (const Node& operand : node.operands) collect_indexes(operand, outer_local_count, found);
  } else if (variable->slot < outer_local_count &&
             std::none_of(found.begin(), found.end(), [&](const Node* known) { return is_same(*known, node); })) {
    found.push_back(&node);
  }
}

Node shifted(Node index, std::string_view sign, Int64 distance) {
  return distance == 0 ? index : make_binary(sign, std::move(index), make_constant(numeric::Integer(distance), 0), 0);
}

}  // namespace

std::optional<Dimensions> dimensions_of(const Node& node, LocalIntervals locals) {
  std::vector<const Node*> indexes;
  collect_indexes(node, locals.size(), indexes);
  const auto slot_of = [](const Node* index) { return variable_behind(*index)->slot; };
  std::stable_sort(indexes.begin(), indexes.end(),
                   [&](const Node* a, const Node* b) { return slot_of(a) < slot_of(b); });
  Dimensions dimensions;
  for (const Node* const index : indexes) {
    const auto determines_it = [&](const Node* other) {
      return other != index && other->op == Op::local && other->slot == slot_of(index);
    };
    if (std::any_of(indexes.begin(), indexes.end(), determines_it)) continue;
    const std::optional<Interval> values = interval_of(*index, locals);
    if (!values || dimensions.size() == numeric::kMaxAxes) return std::nullopt;
    dimensions.push_back({*index, *values});
  }
  return dimensions;
}

double element_count(const Dimensions& dimensions) {
  double count = 1;
  for (const Dimension& dimension : dimensions) count *= dimension.values.size();
  return count;
}

Node over_axes(Node node, const Dimensions& dimensions, std::size_t outer_local_count) {
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
    if (is_same(node, dimensions[axis].index))
      return shifted({.op = Op::local, .slot = kFirstAxisSlot + axis}, "+", dimensions[axis].values.low);
  }
  if (node.op == Op::local || node.op == Op::loop) node.slot -= outer_local_count - kFirstLoopSlot;
  for (Node& operand : node.operands) operand = over_axes(std::move(operand), dimensions, outer_local_count);
  return node;
}

std::vector<Node> positions_in(const Dimensions& dimensions) {
  std::vector<Node> positions;
  positions.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions)
    positions.push_back(shifted(dimension.index, "-", dimension.values.low));
  return positions;
}

bool is_same(const Node& a, const Node& b) {
  if (a.op != b.op || a.type != b.type || a.slot != b.slot || a.element != b.element) return false;
  if (a.op == Op::constant && a.type == Type::real)  // 0.0 is not -0.0.
    return numeric::bit_cast<Uint64>(std::get<double>(a.value)) == numeric::bit_cast<Uint64>(std::get<double>(b.value));
  return a.value == b.value &&
         std::equal(a.operands.begin(), a.operands.end(), b.operands.begin(), b.operands.end(), is_same);
}

}  // namespace cubin::expr
