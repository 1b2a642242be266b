#include "expr/hoisting.hpp"

#include <deque>

#include "expr/binder.hpp"
#include "expr/dimensions.hpp"
#include "expr/factoring.hpp"
#include "expr/typing.hpp"
#include "numeric/summation.hpp"

namespace cubin::expr {
namespace {

using numeric::Layout;
using Shape = std::vector<std::uint64_t>;
using Strides = std::vector<std::uint64_t>;  // By the slot of the variable that steps along them.

constexpr LocalSet kLoopVariables = ~(local_bit(kFirstLoopSlot) - 1);

/// A part gets a table if it would compute each of the table's elements this many times.
constexpr double kFewestRepeats = 3;

/// A product may have this many times the elements that are asked for.
constexpr double kMostWaste = 4;

/// A factor's table that is larger than this must serve enough rows of the other factor, or it would only cost memory.
constexpr double kLargestSmallTable = 1 << 22;
constexpr std::uint64_t kFewestUsesOfLargeTable = 16;

/// Looking for tables takes time that grows faster than the tree does, and no timeout stops it.
constexpr std::size_t kMostHoistedNodes = 50'000;

/// A place in an expression, and how often it is reached.
struct Context {
  std::vector<std::optional<Interval>> locals;
  std::vector<std::optional<Interval>> typical;  ///< One value from the middle of each interval.
  double visits = 1;                             ///< An estimate, for all elements together.
  bool is_conditional = false;
  bool may_end_at_once = false;  ///< It is in an `any`.

  explicit Context(const Shape& shape) : locals(kFirstLoopSlot), typical(kFirstLoopSlot) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      set(kFirstAxisSlot + axis, Interval{0, static_cast<Int64>(shape[axis]) - 1});
      visits *= static_cast<double>(shape[axis]);
    }
    set(kFlatIndexSlot, Interval{0, static_cast<Int64>(visits) - 1});
  }

  /// The place of one of the node's operands.
  [[nodiscard]] Context inside(const Node& node, std::size_t operand) const {
    constexpr double kUsualIterations = 8;
    Context inner = *this;
    if (node.op == Op::loop && operand == 3) {
      const std::optional<Int64> start = known_value(node.operands[0], typical);
      const std::optional<Int64> stop = known_value(node.operands[1], typical);
      const std::optional<Interval> values = interval_of_variable(node, locals);
      const bool is_known = values && start && stop && *start < *stop && !may_end_at_once;
      inner.visits *= is_known ? Interval{*start, *stop - 1}.size() : kUsualIterations;
      inner.is_conditional |= !known_value(node.operands[0]) || !known_value(node.operands[1]);
      inner.set(node.slot, values);
    }
    inner.may_end_at_once |= node.op == Op::any_over;
    const bool may_skip_later_operands = node.op == Op::select || node.op == Op::filter || node.op == Op::compare ||
                                         node.op == Op::logical_and || node.op == Op::logical_or;
    inner.is_conditional |=
        node.op == Op::all_over || node.op == Op::any_over || (may_skip_later_operands && operand != 0);
    return inner;
  }

  void set(std::size_t slot, std::optional<Interval> values) {
    locals.resize(std::max(locals.size(), slot + 1));
    typical.resize(locals.size());
    locals[slot] = values;
    if (values) typical[slot] = Interval{values->low / 2 + values->high / 2, values->low / 2 + values->high / 2};
  }
};

Shape shape_of(const Dimensions& dimensions) {
  Shape shape;
  for (const Dimension& dimension : dimensions) shape.push_back(static_cast<std::uint64_t>(dimension.values.size()));
  return shape;
}

/// The stride that a read has along each local variable. Empty unless each index is a variable and stays in range.
std::optional<Strides> strides_of_read(const Node& read, const Layout& layout, LocalIntervals locals) {
  if (read.operands.size() != layout.shape.size()) return std::nullopt;
  Strides strides(locals.size());
  std::uint64_t stride = 1;
  for (std::size_t axis = layout.shape.size(); axis-- > 0; stride *= layout.shape[axis]) {
    const Node& index = read.operands[axis];
    const std::optional<Interval> values = interval_of(index, locals);
    if (index.op != Op::local || !values || values->low != 0 || static_cast<Uint64>(values->high) >= layout.shape[axis])
      return std::nullopt;
    strides[index.slot] += stride;
  }
  return strides;
}

/// The strides of a table along the variables that are its dimensions.
Strides strides_of_table(const Dimensions& dimensions, std::size_t local_count) {
  Strides strides(local_count);
  std::uint64_t stride = 1;
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    strides[dimension->index.slot] = stride;
    stride *= static_cast<std::uint64_t>(dimension->values.size());
  }
  return strides;
}

MatrixProduct::Matrix matrix_with(const Strides& strides, std::size_t row_slot, std::size_t column_slot) {
  MatrixProduct::Matrix matrix{.row_stride = strides[row_slot], .column_stride = strides[column_slot]};
  std::copy_n(strides.begin() + kFirstAxisSlot, numeric::kMaxAxes, matrix.batch_strides);
  return matrix;
}

/// All of a product but its matrices.
MatrixProduct sizes_of(const Factoring& factoring, const Shape& shape) {
  MatrixProduct product{.rows = shape[factoring.row_axis],
                        .columns = shape[factoring.column_axis],
                        .has_exact_terms = factoring.has_exact_terms,
                        .is_padded = factoring.is_padded};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis != factoring.row_axis && axis != factoring.column_axis) product.batch_shape[axis] = shape[axis];
  }
  const auto length_of = [&](std::size_t slot) { return static_cast<Uint64>(factoring.locals[slot].value().size()); };
  std::uint64_t inner_terms = 1;  // For one iteration of the first loop.
  for (std::size_t slot = kFirstLoopSlot + 1; slot < factoring.locals.size(); ++slot) inner_terms *= length_of(slot);
  product.depth = length_of(kFirstLoopSlot) * inner_terms;
  product.run_length = numeric::kShortestSummedRun * inner_terms;
  return product;
}

class Hoister {
 public:
  Hoister(const Expression& expression, std::vector<const Layout*> layouts, std::uint64_t most_bytes)
      : expression_(expression),
        layouts_(std::move(layouts)),
        room_(static_cast<double>(most_bytes) / sizeof(double)) {}

  std::optional<Hoisting> run() && {
    Expression rest = expression_;
    rest.root = rewrite(std::move(rest.root), Context(rest.subject ? layouts_[*rest.subject]->shape : Shape()));
    if (tables_.empty()) return std::nullopt;
    record_locals(rest.root);
    return Hoisting{{tables_.begin(), tables_.end()}, std::move(rest), is_speculative_};
  }

 private:
  /// Returns a node with the same value, which may read tables.
  Node rewrite(Node node, const Context& context) {
    if (!has_loop(node)) return node;
    const bool has_value = !is_clause(node) && node.op != Op::link;
    const std::optional<Dimensions> dimensions = has_value ? dimensions_of(node, context.locals) : std::nullopt;
    if (dimensions && element_count(*dimensions) <= std::min(room_, kMostWaste * context.visits)) {
      const Shape shape = shape_of(*dimensions);
      const Node value = over_axes(node, *dimensions, context.locals.size());
      std::optional<std::size_t> table = product_table(value, shape);
      if (!table && kFewestRepeats * element_count(*dimensions) <= context.visits) table = plain_table(value, shape);
      is_speculative_ |= table && context.is_conditional;
      if (table) return read_of(*table, *dimensions, node);
    }
    return with_operands_rewritten(std::move(node), context);
  }

  Node with_operands_rewritten(Node node, const Context& context) {
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      if (has_loop(node.operands[index])) {
        const Context inner = context.inside(node, index);
        node.operands[index] = rewrite(std::move(node.operands[index]), inner);
      }
    }
    return node;
  }

  [[nodiscard]] Node read_of(std::size_t table, const Dimensions& dimensions, const Node& replaced) const {
    const ElementType type = layouts_[table]->type;
    Node read{Op::read_initial,
              is_float(type) ? Type::real : Type::integer,
              replaced.offset,
              positions_in(dimensions),
              table,
              type};
    if (dimensions.empty()) read.operands.push_back(make_constant(numeric::Integer(0), 0));
    return read.type == replaced.type ? read : make_call("int", {std::move(read)}, replaced.offset);
  }

  /// `value` is over the axes of `shape`. Returns the table's number as a buffer.
  std::size_t plain_table(const Node& value, const Shape& shape) {
    if (const std::optional<std::size_t> known = find_table(value, shape)) return *known;
    Layout layout = reserve(value.type == Type::real ? ElementType::f64 : ElementType::i64, shape);
    Expression expression{.formula = expression_.formula,
                          .root = with_operands_rewritten(value, Context(shape)),
                          .subject = layouts_.size(),
                          .local_count = expression_.local_count,
                          .uses_index = true,
                          .uses_axes = true};
    record_locals(expression.root);
    return add_table(value, {std::move(layout), std::move(expression)});
  }

  std::optional<std::size_t> product_table(const Node& value, const Shape& shape) {
    if (const std::optional<std::size_t> known = find_table(value, shape)) return known;
    const std::optional<Factoring> factoring = factor(value, Context(shape).locals);
    if (!factoring) return std::nullopt;
    const LocalIntervals locals = factoring->locals;
    MatrixProduct product = sizes_of(*factoring, shape);
    const std::optional<Factor> left = plan_factor(factoring->left, locals, product.columns);
    const std::optional<Factor> right = plan_factor(factoring->right, locals, product.rows);
    const Dimensions axes = variables(~kLoopVariables, locals);
    if (!left || !right || left->table_size() + right->table_size() + element_count(axes) > room_) return std::nullopt;

    Layout layout = reserve(ElementType::f64, shape);
    const std::size_t row_slot = kFirstAxisSlot + factoring->row_axis;
    const std::size_t column_slot = kFirstAxisSlot + factoring->column_axis;
    const std::size_t term_slot = locals.size() - 1;  // A table's dimensions for several loops merge into the last one.
    product.left = matrix_in(buffer_of(*left, locals), left->strides, row_slot, term_slot);
    product.right = matrix_in(buffer_of(*right, locals), right->strides, column_slot, term_slot);
    product.result = matrix_with(strides_of_table(axes, locals.size()), row_slot, column_slot);
    is_speculative_ |= product.is_padded;
    return add_table(value, {std::move(layout), product});
  }

  /// A factor of a product: an array that is used as it lies, or else a value that needs a table.
  struct Factor {
    const Node& value;
    Strides strides;
    Dimensions table{};

    [[nodiscard]] double table_size() const { return table.empty() ? 0 : element_count(table); }
  };

  [[nodiscard]] std::optional<Factor> plan_factor(const Node& value, LocalIntervals locals, std::uint64_t uses) const {
    const Node& read = value.op == Op::to_real ? value.operands[0] : value;
    if (read.op == Op::read_initial && locals.size() == kFirstLoopSlot + 1) {
      if (auto strides = strides_of_read(read, *layouts_[read.slot], locals)) return Factor{read, std::move(*strides)};
    }
    Dimensions table = variables(value.locals | kLoopVariables, locals);
    if (table.size() > numeric::kMaxAxes ||
        (element_count(table) > kLargestSmallTable && uses < kFewestUsesOfLargeTable))
      return std::nullopt;
    return Factor{value, strides_of_table(table, locals.size()), std::move(table)};
  }

  std::size_t buffer_of(const Factor& factor, LocalIntervals locals) {
    if (factor.table.empty()) return factor.value.slot;
    const Node value = over_axes(factor.value, factor.table, locals.size());
    const Shape shape = shape_of(factor.table);
    const std::optional<std::size_t> product = product_table(value, shape);
    return product ? *product : plain_table(value, shape);
  }

  /// Those of the axes and loop variables that are in the set.
  static Dimensions variables(LocalSet among, LocalIntervals locals) {
    Dimensions dimensions;
    for (std::size_t slot = kFirstAxisSlot; slot < locals.size(); ++slot) {
      if (locals[slot] && (among & local_bit(slot)) != 0)
        dimensions.push_back({{.op = Op::local, .slot = slot}, *locals[slot]});
    }
    return dimensions;
  }

  [[nodiscard]] MatrixProduct::Matrix matrix_in(std::size_t buffer, const Strides& strides, std::size_t row_slot,
                                                std::size_t column_slot) const {
    MatrixProduct::Matrix matrix = matrix_with(strides, row_slot, column_slot);
    matrix.buffer = buffer;
    matrix.type = layouts_[buffer]->type;
    return matrix;
  }

  /// Takes room for a table, before the tables that it reads take theirs.
  Layout reserve(ElementType type, const Shape& shape) {
    Layout layout{"a table", type, shape, 1};
    for (const std::uint64_t size : shape) layout.count *= size;
    room_ -= static_cast<double>(layout.count);
    return layout;
  }

  [[nodiscard]] std::optional<std::size_t> find_table(const Node& value, const Shape& shape) const {
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      if (tables_[index].layout.shape == shape && is_same(values_[index], value))
        return layouts_.size() - tables_.size() + index;
    }
    return std::nullopt;
  }

  std::size_t add_table(const Node& value, Table table) {
    values_.push_back(value);
    layouts_.push_back(&tables_.emplace_back(std::move(table)).layout);
    return layouts_.size() - 1;
  }

  const Expression& expression_;
  std::vector<const Layout*> layouts_;  // Of the buffers, and then of the tables.
  double room_;                         // In elements.
  std::deque<Table> tables_;
  std::vector<Node> values_;  // What each table holds, before it was rewritten.
  bool is_speculative_ = false;
};

}  // namespace

std::optional<Hoisting> hoist(const Expression& expression, std::vector<const numeric::Layout*> layouts,
                              std::uint64_t most_bytes) {
  if (!expression.has_loop() || expression.is_recurrence || node_count(expression.root) > kMostHoistedNodes ||
      (expression.subject && layouts[*expression.subject]->count == 0))
    return std::nullopt;
  return Hoister(expression, std::move(layouts), most_bytes).run();
}

}  // namespace cubin::expr
