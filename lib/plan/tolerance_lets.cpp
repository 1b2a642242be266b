#include "plan/tolerance_lets.hpp"

#include <map>

#include "expr/binder.hpp"
#include "expr/rounding_bound.hpp"
#include "expr/typing.hpp"
#include "plan/buffers.hpp"

namespace cubin::plan {
namespace {

using expr::Expression;
using expr::Node;
using numeric::ElementType;

/// Appends a let with no value yet. Its name is only for error messages.
std::size_t add_unnamed_let(std::vector<Buffer>& buffers, std::size_t like, std::string_view role, ElementType type) {
  Buffer let{buffers[like].layout, buffers[like].where};
  let.layout.name = formatted("the {} of {}", role, let.layout.name);
  let.layout.type = type;
  let.is_named = false;
  let.is_let = true;
  buffers.push_back(std::move(let));
  return buffers.size() - 1;
}

/// `value` lends its formula and its variables to the new tree.
void define_let(std::vector<Buffer>& buffers, std::size_t let, Expression value, Node root) {
  value.subject = let;
  value.root = std::move(root);
  value.is_recurrence = false;
  value.initial_reads.clear();
  contains(value.root, [&](const Node& node) {
    if (node.op != expr::Op::read_initial) return false;
    value.is_recurrence |= node.slot == let;
    if (node.slot != let) value.initial_reads.push_back(node.slot);
    return false;
  });
  expr::record_locals(value.root);
  buffers[let].init = std::move(value);
}

Node flat_index() { return {.op = expr::Op::local, .slot = expr::kFlatIndexSlot}; }

/// Bounds the rounding of an expression, and of each let that it reads in a let beside that one.
class BoundPlanner {
 public:
  BoundPlanner(std::vector<Buffer>& buffers, ElementType accumulator) : buffers_(buffers), accumulator_(accumulator) {}

  /// `value` is stored as `type`.
  std::optional<Node> bound(const Expression& value, ElementType type) {
    Node root = value.root;
    if (is_float(type) && type != ElementType::f64)
      root = expr::make_call(std::string(name_of(type)), {std::move(root)}, 0);
    return in_context(value.formula.where().text(), [&] {
      return expr::rounding_bound(
          root, accumulator_, [this](std::size_t slot) { return bound_of_array(slot); }, derived_nodes_);
    });
  }

  /// One tree for a list's items from `first` on, which chooses among them by halves.
  std::optional<Node> bound(std::span<const Expression> items, ElementType type, std::size_t first = 0) {
    if (items.size() <= 1) return items.empty() ? std::nullopt : bound(items.front(), type);
    const std::size_t half = items.size() / 2;
    const std::optional<Node> low = bound(items.first(half), type, first);
    const std::optional<Node> high = bound(items.subspan(half), type, first + half);
    if (!low && !high) return std::nullopt;
    const Node zero = expr::make_constant(0.0, 0);
    const Node middle = expr::make_link("<", expr::make_constant(numeric::Integer(first + half), 0), 0);
    return expr::make_select({expr::Op::compare, expr::Type::integer, 0, {flat_index(), middle}}, low.value_or(zero),
                             high.value_or(zero), 0);
  }

 private:
  std::optional<std::size_t> bound_of_array(std::size_t slot) {
    if (!buffers_[slot].is_let) return std::nullopt;
    if (const auto known = bounds_.find(slot); known != bounds_.end()) return known->second;
    const Expression value = buffers_[slot].let_value();
    const auto add = [&] { return add_unnamed_let(buffers_, slot, "rounding error", ElementType::f64); };
    std::optional<std::size_t>& let = bounds_[slot];
    if (value.is_recurrence) let = add();  // Its bound is a recurrence too.
    const std::optional<Node> root = bound(value, buffers_[slot].layout.type);
    if (root && !let) let = add();
    if (let) define_let(buffers_, *let, value, root.value_or(expr::make_constant(0.0, 0)));
    return let;
  }

  std::vector<Buffer>& buffers_;
  ElementType accumulator_;
  std::size_t derived_nodes_ = 0;
  std::map<std::size_t, std::optional<std::size_t>> bounds_;
};

}  // namespace

std::size_t add_tolerance_let(std::vector<Buffer>& buffers, std::size_t buffer, Expression value) {
  Node root = expr::make_allowance(value.root);
  if (const std::optional<Expression> where = buffers[buffer].expect_where; where && value.uses_index) {
    const std::size_t selected = add_unnamed_let(buffers, buffer, "where", ElementType::boolean);
    define_let(buffers, selected, *where, expr::make_call("bool", {where->root}, 0));
    const Node is_selected{expr::Op::read_initial, expr::Type::integer, 0, {flat_index()}, selected,
                           ElementType::boolean};
    root = expr::make_select(is_selected, std::move(root), expr::make_constant(0.0, 0), 0);
    value.reads_final |= where->reads_final;
  }
  const std::size_t let = add_unnamed_let(buffers, buffer, "tolerance", ElementType::f64);
  if (numeric::Layout& layout = buffers[let].layout; !value.uses_index && layout.count != 0) {
    layout.shape.clear();
    layout.count = 1;
  }
  define_let(buffers, let, std::move(value), std::move(root));
  return let;
}

bool can_accumulate(const Buffer& buffer) {
  return buffer.expect && !buffer.sorts_expected &&
         (std::holds_alternative<Expression>(*buffer.expect) || std::holds_alternative<data::List>(*buffer.expect));
}

void allow_rounding(std::vector<Buffer>& buffers, std::size_t buffer, ElementType accumulator, double factor) {
  const data::Source expect = buffers[buffer].expect.value();
  const std::span<const Expression> items = data::expressions_of(expect);
  // However small the error, a result may round to the next value of its type. One ulp covers that, but is too much
  // for the coarsest types: there the bound must tell whether a boundary is near.
  const ElementType type = buffers[buffer].layout.type;
  const bool is_coarse = type == ElementType::e2m1 || type == ElementType::e8m0;
  std::optional<Node> root = BoundPlanner(buffers, accumulator).bound(items, is_coarse ? type : ElementType::f64);
  if (!root) return;
  Expression value = items.front();
  value.root = expr::make_binary("*", expr::make_constant(factor, 0), std::move(*root), 0);
  for (const Expression& item : items.subspan(1)) {
    value.local_count = std::max(value.local_count, item.local_count);
    value.uses_index = true;
    value.uses_axes |= item.uses_axes;
    value.reads_final |= item.reads_final;
  }
  const std::size_t let = add_tolerance_let(buffers, buffer, std::move(value));
  buffers[buffer].tolerance_lets[data::kRoundingPart] = let;
  if (is_float(type) && !is_coarse) buffers[buffer].tolerance.ulps = 1;
}

std::optional<Plan> with_accumulate(const Plan& plan, std::size_t buffer, ElementType accumulator) {
  const Buffer& planned = plan.buffers[buffer];
  if (!can_accumulate(planned) || planned.is_unordered || planned.rule().is_varying) return std::nullopt;
  Plan extended;
  extended.timeout = plan.timeout;
  extended.buffers = plan.buffers;
  allow_rounding(extended.buffers, buffer, accumulator, 1);
  if (!extended.buffers[buffer].rule().is_varying) return std::nullopt;
  extended.arrays = plan_arrays(extended.buffers);
  return extended;
}

}  // namespace cubin::plan
