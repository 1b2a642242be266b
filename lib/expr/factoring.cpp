#include "expr/factoring.hpp"

#include <bit>

#include "expr/binder.hpp"
#include "expr/typing.hpp"
#include "numeric/summation.hpp"

namespace cubin::expr {
namespace {

constexpr double kFewestRows = 4;
constexpr double kFewestTerms = 4;
constexpr int kBitsInDouble = 53;
constexpr LocalSet kAxisBits = local_bit(kFirstLoopSlot) - local_bit(kFirstAxisSlot);

/// A generator as loops over fixed ranges, and the conditions under which a term counts.
struct Generator {
  std::vector<std::optional<Interval>> locals;
  std::vector<Node> conditions{};
  double depth = 1;
  const Node* term = nullptr;
};

bool is_zero(const Node& node) { return node.op == Op::constant && numeric::to_double(node.value) == 0; }

std::optional<Generator> with_fixed_ranges(const Node& sum, LocalIntervals axes) {
  Generator generator{{axes.begin(), axes.end()}};
  const Node* clause = &sum.operands.front();
  for (; is_clause(*clause); clause = &clause->operands.back()) {
    if (clause->op == Op::filter) {
      if (has_loop(clause->operands[0])) return std::nullopt;  // Its variable has the slot of a later loop's.
      generator.conditions.push_back(clause->operands[0]);
      continue;
    }
    const std::optional<Interval> values = interval_of_variable(*clause, generator.locals);
    if (!values || clause->slot != generator.locals.size()) return std::nullopt;
    const auto require = [&](std::string_view relation, const Node& bound) {
      const Node variable{.op = Op::local, .slot = clause->slot};
      generator.conditions.push_back({Op::compare, Type::integer, 0, {variable, make_link(relation, bound, 0)}});
    };
    if (!known_value(clause->operands[0])) {
      if (values->size() > numeric::kShortestSummedRun) return std::nullopt;  // Runs are counted from the start.
      require(">=", clause->operands[0]);
    }
    if (!known_value(clause->operands[1])) require("<", clause->operands[1]);
    generator.locals.push_back(values);
    generator.depth *= values->size();
  }
  // A term of 0 adds nothing, so `term if condition else 0` is a filter.
  for (; clause->op == Op::select && is_zero(clause->operands[2]); clause = &clause->operands[1])
    generator.conditions.push_back(clause->operands[0]);
  generator.term = clause;
  return generator;
}

/// The operands of a chain of multiplications, however it is bracketed. Integers stay integers.
std::vector<Node> factors_of(const Node& node) {
  if (node.op == Op::to_real) return factors_of(node.operands[0]);
  if (node.op != Op::multiply) return {node};
  std::vector<Node> factors = factors_of(node.operands[0]);
  std::ranges::move(factors_of(node.operands[1]), std::back_inserter(factors));
  return factors;
}

/// The most significant bits that the value can have. Empty if that is unknown, or it may lie outside f32's range.
std::optional<int> significant_bits(const Node& value, LocalIntervals locals) {
  if (value.type == Type::integer) {
    const std::optional<Interval> values = interval_by_types(value, locals);
    if (!values) return std::nullopt;
    const auto magnitude = [](Int64 end) { return static_cast<Uint64>(numeric::Integer(end).magnitude()); };
    return std::bit_width(magnitude(values->low) | magnitude(values->high));
  }
  if (value.op == Op::abs || value.op == Op::negate || value.op == Op::to_real)
    return significant_bits(value.operands[0], locals);
  if (value.op == Op::constant) {
    const double size = fabs(std::get<double>(value.value));
    if (!(size >= 0x1p-149 && size < 0x1p128)) return std::nullopt;
    return kBitsInDouble - std::countr_zero(numeric::bit_cast<Uint64>(size) | Uint64{1} << (kBitsInDouble - 1));
  }
  if ((!is_read(value) && value.op != Op::float_cast) || value.element == ElementType::f64) return std::nullopt;
  return fraction_width(value.element) + 1;
}

/// Whether the factors' product is never rounded, in whatever order they are multiplied.
bool is_exact(const std::vector<Node>& factors, LocalIntervals locals) {
  constexpr std::size_t kMostFactors = 6;  // More could leave a double's range.
  int bits = 0;
  for (const Node& factor : factors) bits += significant_bits(factor, locals).value_or(kBitsInDouble + 1);
  return factors.size() <= kMostFactors && bits <= kBitsInDouble;
}

Node product_of(const std::vector<Node>& factors) {
  const auto real = [](const Node& factor) { return make_call("float", {factor}, factor.offset); };
  Node product = real(factors.front());
  for (const Node& factor : std::span(factors).subspan(1))
    product = make_binary("*", std::move(product), real(factor), factor.offset);
  return product;
}

/// The ways to write a product as left * right with the same bits, starting with the way in which it is written.
///
/// If neither operand is rounded, the result is the true product of all the factors, rounded once. So any other two
/// exact groups give it too, and `a * a_scale * b * b_scale` can be split into the factors that read an axis and the
/// rest.
std::vector<std::pair<Node, Node>> splits_of(const Node& product, LocalIntervals locals) {
  std::vector<std::pair<Node, Node>> splits{{product.operands[0], product.operands[1]}};
  if (!is_exact(factors_of(product.operands[0]), locals) || !is_exact(factors_of(product.operands[1]), locals))
    return splits;
  for (std::size_t slot = kFirstLoopSlot; slot-- > kFirstAxisSlot;) {
    std::vector<Node> left;
    std::vector<Node> right;
    for (Node& factor : factors_of(product))
      ((record_locals(factor) & local_bit(slot)) != 0 ? right : left).push_back(std::move(factor));
    if (!left.empty() && !right.empty() && is_exact(left, locals) && is_exact(right, locals))
      splits.emplace_back(product_of(left), product_of(right));
  }
  return splits;
}

/// Whether doubles hold every partial sum of an integer product.
bool fits_doubles(const Node& product, const Generator& generator) {
  const std::optional<Interval> terms = interval_by_types(product, generator.locals);
  return terms &&
         std::max(-static_cast<double>(terms->low), static_cast<double>(terms->high)) * generator.depth < 0x1p52;
}

/// The longest of the axes, if it is long enough.
std::optional<std::size_t> longest_axis(LocalSet among, LocalIntervals locals) {
  std::optional<std::size_t> longest;
  double length = kFewestRows;
  for (std::size_t slot = kFirstAxisSlot; slot < kFirstLoopSlot; ++slot) {
    if ((among & local_bit(slot)) == 0 || locals[slot].value().size() < length) continue;
    longest = slot - kFirstAxisSlot;
    length = locals[slot].value().size();
  }
  return longest;
}

/// Empty unless each of the two has a long axis that the other lacks.
std::optional<Factoring> as_matrices(Node left, Node right, const Generator& generator) {
  record_locals(left);
  record_locals(right);
  // A condition goes to a factor that already reads its axes. The first ends up outermost, as it may guard the others.
  for (auto next = generator.conditions.rbegin(); next != generator.conditions.rend(); ++next) {
    Node condition = *next;
    Node& side = (record_locals(condition) & kAxisBits & ~left.locals) == 0 ? left : right;
    side = make_select(std::move(condition), std::move(side), make_constant(0.0, 0), 0);
    record_locals(side);
  }

  std::optional<std::size_t> row = longest_axis(left.locals & ~right.locals, generator.locals);
  std::optional<std::size_t> column = longest_axis(right.locals & ~left.locals, generator.locals);
  if (!row || !column) return std::nullopt;
  if (*column < *row) {
    std::swap(left, right);
    std::swap(row, column);
  }
  return Factoring{.left = std::move(left),
                   .right = std::move(right),
                   .row_axis = *row,
                   .column_axis = *column,
                   .locals = generator.locals,
                   .is_padded = !generator.conditions.empty()};
}

}  // namespace

std::optional<Factoring> factor(const Node& sum, LocalIntervals axes) {
  if (sum.op != Op::sum_over) return std::nullopt;
  const std::optional<Generator> generator = with_fixed_ranges(sum, axes);
  if (!generator || generator->depth < kFewestTerms ||
      generator->depth > numeric::kShortestSummedRun * numeric::kMostRuns)
    return std::nullopt;

  // |a * b| is |a| * |b|. The bound for `accumulate` has such sums.
  const bool takes_magnitudes = generator->term->op == Op::abs;
  const Node& product = takes_magnitudes ? generator->term->operands[0] : *generator->term;
  if (product.op != Op::multiply || (product.type == Type::integer && !fits_doubles(product, *generator)))
    return std::nullopt;
  const auto real_factor = [&](const Node& operand) {
    Node real = make_call("float", {operand}, operand.offset);
    return takes_magnitudes ? make_call("abs", {std::move(real)}, operand.offset) : real;
  };
  for (const auto& [left, right] : splits_of(product, generator->locals)) {
    if (std::optional<Factoring> factoring = as_matrices(real_factor(left), real_factor(right), *generator)) {
      factoring->has_exact_terms = is_exact(factors_of(product), generator->locals);
      return factoring;
    }
  }
  return std::nullopt;
}

}  // namespace cubin::expr
