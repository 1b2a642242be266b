#include "plan/loops.hpp"

#include <array>

namespace cubin::plan {
namespace {

using numeric::Integer;
using spec::Step;

constexpr std::uint64_t kMaxStepsInLoops = 100'000;
constexpr std::uint64_t kMaxIterations = 1'000'000;  // Those that an `if` leaves empty count too.

class Unroller {
 public:
  Unroller(Scope& scope, const std::function<void(const Step&)>& visit)
      : scope_(scope), variables_(scope.iteration().variables), visit_(visit) {}

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* const loop = std::get_if<Step::Loop>(&step.action)) {
        run_loop(*loop, step.where);
      } else if (const auto* const filter = std::get_if<Step::Filter>(&step.action)) {
        if (scope_.boolean(filter->condition)) run(filter->steps);
      } else if (!variables_.empty() && ++steps_ > kMaxStepsInLoops) {
        refuse_at(step.where, "the loops make more than {} launches, fills and copies, which is the limit",
                  kMaxStepsInLoops);
      } else {
        visit_(step);
      }
    }
  }

 private:
  void run_loop(const Step::Loop& loop, const Location& where) {
    std::array<Integer, 3> range{0, 0, 1};
    for (std::size_t index = loop.range.size() == 1 ? 1 : 0; const spec::Formula& argument : loop.range)
      range.at(index++) = range_argument(argument);
    const auto& [start, stop, stride] = range;
    if (stride == 0) refuse_at(where, "the step of a range cannot be 0");
    variables_.push_back({loop.variable, start});
    for (Integer value = start; stride > 0 ? value < stop : value > stop; value = value + stride) {
      if (++iterations_ > kMaxIterations)
        refuse_at(where, "the loops have more than {} iterations, which is the limit", kMaxIterations);
      variables_.back().value = value;
      run(loop.steps);
    }
    variables_.pop_back();
  }

  Integer range_argument(const spec::Formula& argument) {
    const numeric::Number value = scope_.number(argument);
    const Location where = argument.where_at(argument.syntax().offset);
    const auto* const integer = std::get_if<Integer>(&value);
    if (integer == nullptr) refuse_at(where, "range takes integers, but this is a float; use // or int(...)");
    const Integer greatest = numeric::greatest_of(numeric::ElementType::u64);
    if (*integer > greatest || *integer < -greatest)
      refuse_at(where, "range takes integers of up to 64 bits, but this is {}", integer->text());
    return *integer;
  }

  Scope& scope_;
  std::vector<expr::LoopVariable>& variables_;
  const std::function<void(const Step&)>& visit_;
  std::uint64_t steps_ = 0;
  std::uint64_t iterations_ = 0;
};

}  // namespace

// `visit` may itself come here, to list a module's kernels. So the iteration that it is in is set aside.
void for_each_step(const spec::Spec& spec, Scope& scope, const std::function<void(const Step&)>& visit) {
  const auto [variables, were_read] = scope.iteration();
  std::vector<expr::LoopVariable> outer_variables = std::exchange(variables, {});
  const auto outer_reads = were_read;
  try {
    Unroller(scope, visit).run(spec.steps);
  } catch (const Error& error) {
    const Error placed = in_iteration(error, scope);
    variables.clear();
    throw Error(placed);
  }
  variables = std::move(outer_variables);
  were_read = outer_reads;
}

std::string describe_iteration(Scope& scope) {
  return joined(scope.iteration().variables, ", ",
                [](const expr::LoopVariable& variable) { return variable.name + "=" + variable.value.text(); });
}

Error in_iteration(const Error& error, Scope& scope) {
  const std::string iteration = describe_iteration(scope);
  return iteration.empty() ? error : Error(error.kind(), formatted("{}\nin the iteration {}", error.what(), iteration));
}

}  // namespace cubin::plan
