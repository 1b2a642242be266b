#include "expr/factoring.hpp"

#include "expr/binder.hpp"
#include "expr/typing.hpp"
#include "numeric/summation.hpp"

namespace cubin::expr {
namespace {

constexpr double kFewestRows = 4;
constexpr double kFewestTerms = 4;
constexpr LocalSet kAxisBits = local_bit(kFirstLoopSlot) - local_bit(kFirstAxisSlot);

/// A generator as loops over fixed ranges, and the conditions under which a term counts.
struct Generator {
  std::vector<std::optional<Interval>> locals;
  std::vector<Node> conditions{};
  double depth = 1;
  const Node* term = nullptr;
};

std::optional<Generator> with_fixed_ranges(const Node& sum, LocalIntervals axes) {
  Generator generator{{axes.begin(), axes.end()}};
  const Node* clause = &sum.operands.front();
  for (; clause->op == Op::loop || clause->op == Op::filter; clause = &clause->operands.back()) {
    const Node& first = clause->operands[0];
    if (clause->op == Op::filter) {
      generator.conditions.push_back(first);
      continue;
    }
    // Runs are counted from the start, so only the stop may vary.
    const std::optional<Interval> values = interval_of_variable(*clause, generator.locals);
    if (!values || !known_value(first) || clause->slot != generator.locals.size()) return std::nullopt;
    if (const Node& stop = clause->operands[1]; !known_value(stop)) {
      const Node variable{.op = Op::local, .slot = clause->slot};
      generator.conditions.push_back({Op::compare, Type::integer, 0, {variable, make_link("<", stop, 0)}});
    }
    generator.locals.push_back(values);
    generator.depth *= values->size();
  }
  generator.term = clause;
  return generator;
}

/// Whether the factor has at most 26 significant bits and a modest exponent, so that a product of two is exact.
bool is_narrow(const Node& factor, LocalIntervals locals) {
  if (factor.type == Type::integer) {
    const std::optional<Interval> values = interval_of(factor, locals);
    return values && values->low >= -(1 << 26) && values->high <= 1 << 26;
  }
  if (factor.op == Op::abs || factor.op == Op::negate || factor.op == Op::to_real)
    return is_narrow(factor.operands[0], locals);
  return (is_read(factor) || factor.op == Op::float_cast) && factor.element != ElementType::f64;
}

/// Whether doubles hold every partial sum of an integer product.
bool fits_doubles(const Node& product, const Generator& generator) {
  const std::optional<Interval> terms = interval_of(product, generator.locals);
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

}  // namespace

std::optional<Factoring> factor(const Node& sum, LocalIntervals axes) {
  if (sum.op != Op::sum_over) return std::nullopt;
  std::optional<Generator> generator = with_fixed_ranges(sum, axes);
  if (!generator || generator->depth < kFewestTerms ||
      generator->depth > numeric::kShortestSummedRun * numeric::kMostRuns)
    return std::nullopt;

  // |a * b| is |a| * |b|. The bound for `accumulate` has such sums.
  const bool takes_magnitudes = generator->term->op == Op::abs;
  const Node& product = takes_magnitudes ? generator->term->operands[0] : *generator->term;
  if (product.op != Op::multiply || (sum.type == Type::integer && !fits_doubles(product, *generator)))
    return std::nullopt;
  const auto real_factor = [&](const Node& operand) {
    Node real = make_call("float", {operand}, operand.offset);
    if (takes_magnitudes) real = make_call("abs", {std::move(real)}, operand.offset);
    record_locals(real);
    return real;
  };
  Node left = real_factor(product.operands[0]);
  Node right = real_factor(product.operands[1]);
  const bool has_exact_terms = is_narrow(left, generator->locals) && is_narrow(right, generator->locals);

  // A condition goes to a factor that already reads its axes. The first ends up outermost, as it may guard the others.
  for (auto condition = generator->conditions.rbegin(); condition != generator->conditions.rend(); ++condition) {
    Node& side = (record_locals(*condition) & kAxisBits & ~left.locals) == 0 ? left : right;
    side = make_select(*condition, std::move(side), make_constant(0.0, 0), 0);
    record_locals(side);
  }

  std::optional<std::size_t> row = longest_axis(left.locals & ~right.locals, axes);
  std::optional<std::size_t> column = longest_axis(right.locals & ~left.locals, axes);
  if (!row || !column) return std::nullopt;
  if (*column < *row) {
    std::swap(left, right);
    std::swap(row, column);
  }
  return Factoring{std::move(left),
                   std::move(right),
                   *row,
                   *column,
                   std::move(generator->locals),
                   has_exact_terms,
                   !generator->conditions.empty()};
}

}  // namespace cubin::expr
