#include "device_data/cost.hpp"

#include <cmath>

#include "expr/evaluator.hpp"
#include "numeric/summation.hpp"
#include "support/parallel.hpp"

namespace cubin::device_data {
namespace {

using expr::Node;
using expr::Op;
using Expressions = std::span<const expr::Expression>;

// A step is one node of an expression for one element. The times are in nanoseconds, fitted to the `choice` benchmark.
constexpr double kStepsInAFunction = 30;

constexpr double kHostStep = 0.35;  // On one core, as are the next two.
constexpr double kHostProductTerm = 0.08;
constexpr double kHostRandomElement = 8;
constexpr double kHostRecurrenceStep = 8;
constexpr double kHostMovedByte = 1.5;  // Allocating, copying both ways and comparing, which more cores hardly help.
constexpr double kHostSortedElement = 100;

constexpr double kGpuThreadStep = 20;
constexpr double kGpuThreads = 1e5;
constexpr double kGpuProductTerm = 2e-4;
constexpr double kGpuStage = 1e5;
constexpr double kGpuMergedRun = 100;

// Compiling takes about five times this, but only until the cache has the kernels, and then a sweep shares them.
constexpr double kGpuProgram = 3e7;
constexpr double kGpuCompiledNode = 1e6;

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
    const bool is_function = (node.op >= Op::exp && node.op <= Op::erf) || node.op == Op::power;
    double steps = is_function ? kStepsInAFunction : 1;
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
    return 2 * kGpuStage + runs * kGpuMergedRun + kGpuThreadStep * in_one_thread(loop) / runs;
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
struct Times {
  double host_steps = 0;
  double in_threads = 0;
  double spread = 0;
};

Times times_for(Expressions expressions, std::uint64_t count, const plan::Plan& plan) {
  const auto elements = static_cast<double>(expressions.size() == 1 ? count : 1);
  Times times;
  for (const expr::Expression& expression : expressions) {
    const StepCounter counter(expression, count, plan);
    const double each = counter.in_one_thread(expression.root);
    times.host_steps += each * (expression.uses_index ? elements : 1);
    times.in_threads += each * kGpuThreadStep * std::ceil(elements / kGpuThreads);
    times.spread += elements * (kGpuStage + counter.spread(expression.root));
  }
  return times;
}

class Estimate {
 public:
  explicit Estimate(const plan::Plan& plan) : plan_(plan) {
    for (const plan::Buffer& buffer : plan.buffers) add_buffer(buffer);
    for (const expr::Expression& assertion : plan.assertions) add_expressions({&assertion, 1}, 1);
  }

  Cost cost{0, kGpuProgram};

 private:
  void add_buffer(const plan::Buffer& buffer) {
    const std::uint64_t count = buffer.layout.count;
    if (buffer.is_let && buffer.let_value().is_recurrence) {  // The host computes it either way.
      const double time = kHostRecurrenceStep * times_for({&buffer.let_value(), 1}, count, plan_).host_steps;
      cost.on_host += time;
      cost.on_gpu += time;
      return;
    }
    const auto elements = static_cast<double>(count);
    if (!buffer.is_let) cost.on_host += kHostMovedByte * static_cast<double>(buffer.layout.size_in_bytes());
    if (buffer.sorts_expected || buffer.is_unordered) cost.on_host += kHostSortedElement * elements;
    for (const auto* const source : {&buffer.init, &buffer.expect}) {
      if (!*source) continue;
      if (std::holds_alternative<data::Random>(**source)) add_on_cores(kHostRandomElement * elements, count);
      if (is_computed_on_device(**source)) add_source(data::expressions_of(**source), count);
    }
    if (buffer.expect_where) add_source({&*buffer.expect_where, 1}, count);
  }

  void add_source(Expressions expressions, std::uint64_t count) {
    const std::optional<expr::Hoisting> hoisting = hoist(expressions, plan_);
    if (!hoisting) return add_expressions(expressions, count);
    add_expressions({&hoisting->rest, 1}, count);
    for (const expr::Table& table : hoisting->tables) {
      if (const auto* const value = std::get_if<expr::Expression>(&table.value)) {
        add_expressions({value, 1}, table.layout.count);
        continue;
      }
      const double terms = static_cast<double>(table.layout.count) *
                           static_cast<double>(std::get<expr::MatrixProduct>(table.value).depth);
      add_on_cores(kHostProductTerm * terms, table.layout.count);
      cost.on_gpu += kGpuProductTerm * terms;
    }
  }

  void add_expressions(Expressions expressions, std::uint64_t count) {
    const Times times = times_for(expressions, count, plan_);
    add_on_cores(kHostStep * times.host_steps, count);
    cost.on_gpu += kGpuCompiledNode * static_cast<double>(node_count(expressions));
    cost.on_gpu += std::min(times.in_threads, times.spread);
  }

  /// A core takes at least a batch of elements.
  void add_on_cores(double time, std::uint64_t count) {
    cost.on_host += time / static_cast<double>(std::min(cores_, count / expr::BatchEvaluator::kSize + 1));
  }

  const plan::Plan& plan_;
  std::uint64_t cores_ = usable_cores();
};

}  // namespace

std::size_t node_count(Expressions expressions) {
  std::size_t count = 0;
  for (const expr::Expression& expression : expressions) count += expr::node_count(expression.root);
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
  if (expressions.size() != 1 || !expressions.front().has_loop() || !expressions.front().subject) return std::nullopt;
  std::vector<const numeric::Layout*> layouts;
  layouts.reserve(plan.buffers.size());
  for (const plan::Buffer& buffer : plan.buffers) layouts.push_back(&buffer.layout);
  return expr::hoist(expressions.front(), std::move(layouts), kMostTableBytes);
}

bool is_quicker_spread(Expressions expressions, std::uint64_t count, const plan::Plan& plan) {
  const Times times = times_for(expressions, count, plan);
  return times.spread < times.in_threads;
}

Cost estimate_cost(const plan::Plan& plan) { return Estimate(plan).cost; }

}  // namespace cubin::device_data
