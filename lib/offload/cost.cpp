#include "offload/cost.hpp"

#include <cmath>

namespace cubin::offload {
namespace {

// A step is one node of an expression for one element: roughly a nanosecond.
constexpr double kStepsToMoveAnElement = 8;  // Generating, copying both ways, and comparing.
constexpr double kStepsToLoadAProgram = 3e7;
constexpr double kStepsToCompileANode = 3e6;
constexpr double kGpuThreadSlowness = 20;  // So one long sum is the host's job.
constexpr double kGpuThreads = 1e5;
constexpr double kUsualIterations = 64;

double steps_of(const expr::Node& node) {
  double steps = 1;
  for (const expr::Node& operand : node.operands) steps += steps_of(operand);
  if (node.op != expr::Op::loop) return steps;
  const auto range = std::span(node.operands).first(3);
  if (std::any_of(range.begin(), range.end(), [](const expr::Node& bound) { return bound.op != expr::Op::constant; }))
    return steps * kUsualIterations;
  const auto bound = [&](std::size_t index) { return numeric::to_double(range[index].value); };
  return steps * std::fabs(bound(1) - bound(0)) / std::max(1.0, std::fabs(bound(2)));
}

}  // namespace

std::size_t node_count(const expr::Node& node) {
  std::size_t count = 1;
  for (const expr::Node& operand : node.operands) count += node_count(operand);
  return count;
}

bool is_quicker_on_gpu(const plan::Plan& plan) {
  double on_host = 0;
  double on_gpu = kStepsToLoadAProgram;
  for (const plan::Buffer& buffer : plan.buffers) {
    const auto count = static_cast<double>(buffer.layout.count);
    on_host += count * kStepsToMoveAnElement;
    for (const auto* const source : {&buffer.init, &buffer.expect}) {
      const auto* const expression = *source ? std::get_if<expr::Expression>(&**source) : nullptr;
      if (expression == nullptr) continue;
      const double steps = steps_of(expression->root);
      on_host += steps * (expression->uses_index ? count : 1);
      on_gpu += kStepsToCompileANode * static_cast<double>(node_count(expression->root));
      on_gpu += steps * kGpuThreadSlowness * std::ceil(count / kGpuThreads);
    }
  }
  return on_gpu < on_host;
}

}  // namespace cubin::offload
