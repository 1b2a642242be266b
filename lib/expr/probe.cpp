#include "expr/probe.hpp"

#include "expr/evaluator.hpp"

namespace cubin::expr {
namespace {

constexpr std::uint64_t kLongestWholeLoop = 64;
constexpr std::uint64_t kUnhurriedSteps = 2000;  // After these it reads nothing, and tries only the ends of loops.
constexpr std::uint64_t kMostSteps = 10'000;
constexpr unsigned kMostDepth = 1100;         // Any one expression is less deep, but a chain of reads is not.
constexpr double kMostTermsPerSecond = 1e12;  // Beyond any GPU's data kernels.

}  // namespace

Walker::Value Probe::value_of(const Node& node) {
  if (++context_.steps > kMostSteps || context_.depth == kMostDepth) return std::nullopt;
  ++context_.depth;
  const Value value = Walker::value_of(node);
  --context_.depth;
  return value;
}

bool Probe::is_in_a_hurry() const { return context_.steps > kUnhurriedSteps; }

Walker::Value Probe::read(const Node& node, std::uint64_t index) {
  if (node.op == Op::read_final || is_in_a_hurry()) return std::nullopt;
  return context_.initial_element(node.slot, index);
}

Walker::Value Probe::reduce(const Node& node) {
  Total total{node};
  visit_loop(node.operands[0], total);
  if (!total.is_exact) return std::nullopt;
  if (total.can_stop_early()) return numeric::Integer(total.is_decided == (node.op == Op::any_over));
  if (total.value) return total.value;
  if (node.op != Op::sum_over) fail(&node, describe_empty_range(node));
  return node.type == Type::real ? numeric::Number(0.0) : numeric::Integer(0);
}

void Probe::visit_clause(const Node& clause, Total& total) {
  if (clause.op == Op::loop) return visit_loop(clause, total);
  if (clause.op != Op::filter) return add(value_of(clause), total);
  const Value condition = value_of(clause.operands[0]);
  total.is_exact &= condition.has_value();
  if (condition && is_true(*condition)) visit_clause(clause.operands[1], total);
}

void Probe::visit_loop(const Node& loop, Total& total) {
  std::array<numeric::Integer, 3> range;  // Start, stop and step.
  for (std::size_t place = 0; place < range.size(); ++place) {
    const Value bound = value_of(loop.operands[place]);
    total.is_exact &= bound.has_value();
    if (!bound) return;
    range[place] = std::get<numeric::Integer>(*bound);
  }
  const std::uint64_t count =
      blaming(&loop.operands[2], [&] { return ExactArithmetic::range_length(range[0], range[1], range[2]); });
  if (!total.can_stop_early() && static_cast<double>(count) > kMostTermsPerSecond * context_.timeout)
    fail(nullptr, describe_timeout("would take", context_.timeout));

  for (std::uint64_t done = 0; done < count && !total.has_ended();) {
    locals_[loop.slot] = range[0] + range[2] * done;
    visit_clause(loop.operands[3], total);
    const std::uint64_t next = ++done;
    if (is_in_a_hurry()) {
      done = std::max(done, count - 1);
    } else if (count > kLongestWholeLoop && !total.can_stop_early() && done > 1) {
      done = std::max(done, done < count / 2 ? count / 2 : count - 1);
    }
    total.is_exact &= done == next || total.is_decided;
  }
}

void Probe::add(const Value& term, Total& total) const {
  const Node& node = total.reduction;
  total.is_exact &= term.has_value();
  if (!term || !total.is_exact) return;
  if (total.can_stop_early()) {
    total.is_decided = is_true(*term) == (node.op == Op::any_over);
  } else if (node.op == Op::sum_over) {
    const numeric::Number zero = node.type == Type::real ? numeric::Number(0.0) : numeric::Integer(0);
    total.value = blaming(&node, [&] { return apply(Op::add, {}, total.value.value_or(zero), *term); });
  } else {
    total.value = apply(node.op == Op::min_over ? Op::min : Op::max, {}, total.value.value_or(*term), *term);
  }
}

}  // namespace cubin::expr
