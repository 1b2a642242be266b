#include "device_data/cost.hpp"

#include <cmath>

#include "expr/evaluator.hpp"
#include "numeric/summation.hpp"

namespace cubin::device_data {
namespace {

using expr::Node;
using expr::Op;
using Expressions = std::span<const expr::Expression>;

// A step is one node of an expression for one element: roughly a nanosecond.
constexpr double kStepsToMoveAnElement = 8;  // Generating, copying both ways, and comparing.
constexpr double kStepsToSortAnElement = 100;
constexpr double kStepsToLoadAProgram = 3e7;
constexpr double kStepsToCompileANode = 3e6;
constexpr double kStepsForAStage = 1e5;
constexpr double kStepsToMergeARun = 100;
constexpr double kGpuThreadSlowness = 20;
constexpr double kGpuThreads = 1e5;

std::size_t nodes_in(const Node& node) {
  std::size_t count = 1;
  for (const Node& operand : node.operands) count += nodes_in(operand);
  return count;
}

/// For one element of one expression.
class StepCounter {
 public:
  /// A range that depends on the element is taken to share out the largest buffer, as a sparse matrix's rows do.
  StepCounter(const expr::Expression& expression, std::uint64_t count, const plan::Plan& plan)
      : expression_(expression) {
    for (const plan::Buffer& buffer : plan.buffers)
      usual_iterations_ = std::max(usual_iterations_, buffer.layout.count / std::max<std::uint64_t>(count, 1));
  }

  [[nodiscard]] double in_one_thread(const Node& node) const {
    double steps = 1;
    for (const Node& operand : node.operands) steps += in_one_thread(operand);
    return node.op == Op::loop ? steps * iterations_of(node) : steps;
  }

  [[nodiscard]] double spread(const Node& node) const {
    if (!is_reduction(node)) {
      double steps = 0;
      for (const Node& operand : node.operands) steps += spread(operand);
      return steps;
    }
    const Node& loop = node.operands.front();
    const double count = iterations_of(loop);
    const bool has_single_terms = loop.operands.back().op != Op::loop && count <= numeric::kShortestSummedRun;
    const bool has_long_runs = node.op == Op::sum_over && node.type == expr::Type::real && !has_single_terms;
    const double shortest = has_long_runs ? double{numeric::kShortestSummedRun} : 1;
    const double runs = std::clamp<double>(count / shortest, 1, numeric::kMostRuns);
    return 2 * kStepsForAStage + runs * kStepsToMergeARun + kGpuThreadSlowness * in_one_thread(loop) / runs;
  }

 private:
  [[nodiscard]] double iterations_of(const Node& loop) const {
    const auto start = value_of(loop.operands[0]);
    const auto stop = value_of(loop.operands[1]);
    const auto step = value_of(loop.operands[2]);
    if (!start || !stop || !step) return static_cast<double>(usual_iterations_);
    return std::fabs(*stop - *start) / std::max(1.0, std::fabs(*step));
  }

  [[nodiscard]] std::optional<double> value_of(const Node& bound) const {
    const auto varies = [](const Node& node) {
      return node.op == Op::local || node.op == Op::address || node.op == Op::loop || expr::is_read(node);
    };
    if (contains(bound, varies)) return std::nullopt;
    try {
      const expr::Expression alone{expression_.formula, bound};
      return numeric::to_double(expr::Evaluator(alone, {}, Deadline(1)).value_at().value());
    } catch (const Error&) {
      return std::nullopt;  // It is reported if the loop is ever reached.
    }
  }

  const expr::Expression& expression_;
  std::uint64_t usual_iterations_ = 64;
};

/// For all the elements.
struct Steps {
  double on_host = 0;
  double in_threads = 0;
  double spread = 0;
};

Steps steps_for(Expressions expressions, std::uint64_t count, const plan::Plan& plan) {
  const auto elements = static_cast<double>(expressions.size() == 1 ? count : 1);
  Steps steps;
  for (const expr::Expression& expression : expressions) {
    const StepCounter counter(expression, count, plan);
    const double each = counter.in_one_thread(expression.root);
    steps.on_host += each * (expression.uses_index ? elements : 1);
    steps.in_threads += each * kGpuThreadSlowness * std::ceil(elements / kGpuThreads);
    steps.spread += elements * (kStepsForAStage + counter.spread(expression.root));
  }
  return steps;
}

}  // namespace

std::size_t node_count(Expressions expressions) {
  std::size_t count = 0;
  for (const expr::Expression& expression : expressions) count += nodes_in(expression.root);
  return count;
}

unsigned outermost_reductions(Expressions expressions) {
  std::size_t most = 0;
  for (const expr::Expression& expression : expressions)
    most = std::max(most, expr::outermost_reductions(expression.root).size());
  return static_cast<unsigned>(most);
}

bool is_computed_on_device(const data::Source& source) {
  const Expressions expressions = data::expressions_of(source);
  return std::holds_alternative<expr::Expression>(source) ||
         std::any_of(expressions.begin(), expressions.end(),
                     [](const expr::Expression& item) { return contains(item.root, expr::is_read); });
}

std::optional<expr::Hoisting> hoist(Expressions expressions, const plan::Plan& plan) {
  constexpr std::uint64_t kMostTableBytes = std::uint64_t{16} << 30;
  if (expressions.size() != 1 || !expressions.front().has_loop()) return std::nullopt;
  std::vector<const numeric::Layout*> layouts;
  layouts.reserve(plan.buffers.size());
  for (const plan::Buffer& buffer : plan.buffers) layouts.push_back(&buffer.layout);
  return expr::hoist(expressions.front(), std::move(layouts), kMostTableBytes);
}

bool is_quicker_spread(Expressions expressions, std::uint64_t count, const plan::Plan& plan) {
  const Steps steps = steps_for(expressions, count, plan);
  return steps.spread < steps.in_threads;
}

Cost estimate_cost(const plan::Plan& plan) {
  double on_host = 0;
  double on_gpu = kStepsToLoadAProgram;
  const auto add = [&](Expressions expressions, std::uint64_t count) {
    const Steps steps = steps_for(expressions, count, plan);
    on_host += steps.on_host;
    on_gpu += kStepsToCompileANode * static_cast<double>(node_count(expressions));
    on_gpu += std::min(steps.in_threads, steps.spread);
  };
  for (const plan::Buffer& buffer : plan.buffers) {
    const std::uint64_t count = buffer.layout.count;
    if (buffer.is_let && buffer.let_value().is_recurrence) {  // The host computes it either way.
      const double steps = steps_for({&buffer.let_value(), 1}, count, plan).on_host;
      on_host += steps;
      on_gpu += steps;
      continue;
    }
    if (!buffer.is_let) on_host += static_cast<double>(count) * kStepsToMoveAnElement;
    if (buffer.sorts_expected || buffer.is_unordered) on_host += static_cast<double>(count) * kStepsToSortAnElement;
    for (const auto* const source : {&buffer.init, &buffer.expect}) {
      if (*source && is_computed_on_device(**source)) add(data::expressions_of(**source), count);
    }
    if (buffer.expect_where) add({&*buffer.expect_where, 1}, count);
  }
  for (const expr::Expression& assertion : plan.assertions) add({&assertion, 1}, 1);
  return {on_host, on_gpu};
}

}  // namespace cubin::device_data
