#include "case_data/sampled_data.hpp"

#include <numeric>

#include "data/generate.hpp"

namespace cubin::case_data {
namespace {

constexpr std::uint64_t kStepsForAllArrays = 500'000;
constexpr std::uint64_t kMostSampled = 4096;

/// The corners, from the outermost pair inwards, and then elements from all over the array: every one, if it is small.
std::vector<std::uint64_t> sample_of(const numeric::Layout& layout) {
  if (layout.count == 0) return {};
  std::vector<std::uint64_t> corners{0};
  std::uint64_t stride = layout.count;
  for (const std::uint64_t size : layout.shape) {
    stride /= size;
    for (std::size_t known = corners.size(), at = 0; size > 1 && at < known; ++at)
      corners.push_back(corners[at] + (size - 1) * stride);
  }
  std::vector<std::uint64_t> sample;
  for (std::size_t at = 0; at < corners.size() / 2; ++at)
    sample.insert(sample.end(), {corners[at], corners[corners.size() - 1 - at]});
  constexpr __uint128_t kPrime = 0x9e37'79b9'7f4a'7c55;  // Above any count, so its multiples repeat no element.
  for (std::uint64_t number = 0; number < std::min(layout.count, kMostSampled); ++number)
    sample.push_back(static_cast<std::uint64_t>(number * kPrime % layout.count));
  return sample;
}

std::vector<std::uint64_t> start_of(const numeric::Layout& layout) {
  std::vector<std::uint64_t> sample(std::min(layout.count, kMostSampled));
  std::iota(sample.begin(), sample.end(), 0);
  return sample;
}

bool is_recurrence(const plan::Buffer& buffer) { return buffer.is_let && buffer.let_value().is_recurrence; }

}  // namespace

SampledData::SampledData(const Placement& placement)
    : CaseData(placement),
      views_(placement.views()),
      context_{views_, [this](std::size_t buffer, std::uint64_t index) { return initial_element(buffer, index); },
               plan_.timeout} {
  for (const plan::Array& array : plan_.arrays) compute(array, Deadline(plan_.timeout));
}

/// The limit is in steps, not in seconds, so that every machine takes the same sample.
void SampledData::compute(const plan::Array& array, const Deadline& /*deadline*/) {
  const plan::Buffer& buffer = plan_.buffers[array.buffer];
  const bool is_initial = array.role == plan::Array::Role::initial;
  if (is_initial && (!buffer.init || data::expressions_of(*buffer.init).empty())) return;
  std::uint64_t steps = 0;
  for (const std::uint64_t index : is_recurrence(buffer) ? start_of(buffer.layout) : sample_of(buffer.layout)) {
    context_.steps = 1;
    if (is_initial) {
      initial_elements_[{array.buffer, index}] = element_of(buffer, *buffer.init, index);
    } else {
      sample_expected(buffer, index);
    }
    steps += context_.steps;
    if (steps > kStepsForAllArrays / plan_.arrays.size() && index != 0) break;
  }
}

void SampledData::sample_expected(const plan::Buffer& buffer, std::uint64_t index) {
  if (buffer.expect_where) {
    const Value selected = probe(*buffer.expect_where, index);
    if (!selected || !expr::is_true(*selected)) return;
  }
  element_of(buffer, buffer.expect.value(), index);
}

unsigned SampledData::evaluate_assertion(std::size_t assertion, const Deadline& /*deadline*/) {
  context_.steps = 0;
  const Value value = probe(plan_.assertions[assertion], 0);
  return data::assertion_flags(value ? numeric::to_double(*value) : 1, false);
}

SampledData::Value SampledData::initial_element(std::size_t buffer, std::uint64_t index) {
  if (const auto known = initial_elements_.find({buffer, index}); known != initial_elements_.end())
    return known->second;
  const plan::Buffer& planned = plan_.buffers[buffer];
  if (!planned.init || is_recurrence(planned)) return std::nullopt;
  return initial_elements_[{buffer, index}] = element_of(planned, *planned.init, index);
}

SampledData::Value SampledData::element_of(const plan::Buffer& buffer, const data::Source& source,
                                           std::uint64_t index) {
  const numeric::ElementType type = buffer.layout.type;
  if (const auto* const random = std::get_if<data::Random>(&source))
    return numeric::decode(type, data::random_element(type, *random, index));
  if (const auto* const file = std::get_if<InputFile>(&source))
    return numeric::decode(type, load_element(type, file->bytes().data(), index));
  const std::span<const expr::Expression> expressions = data::expressions_of(source);
  if (expressions.empty()) return std::nullopt;
  const expr::Expression& expression = expressions[expressions.size() == 1 ? 0 : index];
  expr::Probe element(expression, index, context_);
  const Value value = element.value_of(expression.root);
  if (!value || buffer.holds_any_integer) return value;
  return numeric::decode(type, element.blaming(nullptr, [&] { return numeric::encode(type, *value); }));
}

SampledData::Value SampledData::probe(const expr::Expression& expression, std::uint64_t index) {
  return expr::Probe(expression, index, context_).value_of(expression.root);
}

}  // namespace cubin::case_data
