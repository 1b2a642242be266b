#include "runner/host_evidence.hpp"

namespace cubin::runner {

data::Survey HostEvidence::survey(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = host_.plan().buffers[index];
  const HostBuffer& held = host_[index];
  std::optional<data::Expectation> late;
  if (buffer.expect && !held.expectation) late = host_.expectation_of(index, views_, deadline);
  if (!host_.was_launched() && !held.expectation) return {};
  const std::optional<data::Expectation>& expectation = late ? late : held.expectation;
  const data::Rule rule{buffer.layout.type, buffer.tolerance, held.initial && !buffer.is_poisoned()};
  return data::survey(views_[index], rule, expectation ? &*expectation : nullptr);
}

unsigned HostEvidence::weigh_assertion(std::size_t assertion, const Deadline& deadline) {
  expr::Evaluator evaluator(host_.plan().assertions[assertion], views_, deadline);
  const std::optional<numeric::Number> value = evaluator.value_at();
  return data::signs_of_assertion(value ? numeric::to_double(*value) : 1, evaluator.has_dropped_nan());
}

}  // namespace cubin::runner
