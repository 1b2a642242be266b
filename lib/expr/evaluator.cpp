#include "expr/evaluator.hpp"

namespace cubin::expr {

template <typename Consume>
void Evaluator::run(std::uint64_t index, const Consume& consume) {
  try {
    interpreter_.run(index, 1, [&](const auto& values) {
      if (!interpreter_.math.has_stopped) consume(values[0]);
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

}  // namespace cubin::expr
