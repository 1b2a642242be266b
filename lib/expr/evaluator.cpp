#include "expr/evaluator.hpp"

namespace cubin::expr {

template <typename Consume>
void Evaluator::run(std::uint64_t index, const Consume& consume) {
  try {
    interpreter_.run(index, 1, [&](std::size_t, const auto& value) {
      if (!interpreter_.math.has_stopped) consume(value);
    });
  } catch (const Error& error) {
    if (interpreter_.math.has_stopped) throw Undecidable();
    const Expression& expression = interpreter_.expression;
    const std::string message =
        locate_failure(expression.formula, interpreter_.blamed, expression.subject ? &interpreter_.subject() : nullptr,
                       index, error.what());
    if (interpreter_.is_out_of_time) throw OutOfTime(ErrorKind::invalid, message);
    refuse("{}", message);
  }
}

std::optional<numeric::Number> Evaluator::value_at(std::uint64_t index) {
  std::optional<numeric::Number> result;
  run(index, [&](const auto& value) { result.emplace(value); });
  return result;
}

std::uint64_t Evaluator::element_at(std::uint64_t index) {
  std::uint64_t bits = 0;
  run(index, [&](const auto& value) { bits = numeric::encode(interpreter_.subject().type, value); });
  return bits;
}

bool BatchEvaluator::compute(std::uint64_t first, Elements& elements) {
  constexpr unsigned kMostFailuresInARow = 4;  // A 64-bit hash, say, fails every time, so trying only wastes work.
  if (failures_in_a_row_ == kMostFailuresInARow || interpreter_.deadline.has_passed()) return false;
  const numeric::Layout& layout = interpreter_.subject();
  Int64Arithmetic& math = interpreter_.math;
  math.has_dropped_nan = false;
  interpreter_.run(first, std::min(kSize, layout.count - first), [&, type = layout.type](std::size_t lane, auto value) {
    elements[lane] = math.encode(type, value);
  });
  failures_in_a_row_ = math.has_stopped ? failures_in_a_row_ + 1 : 0;
  return !math.has_stopped;
}

}  // namespace cubin::expr
