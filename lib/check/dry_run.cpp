#include "check/dry_run.hpp"

#include "case_data/host_data.hpp"
#include "case_data/sampled_data.hpp"
#include "check/bound_arguments.hpp"
#include "device_data/cost.hpp"

namespace cubin::check {
namespace {

/// Expressions may use addresses, so buffers get ones that a device might have given.
case_data::Placement imagined_placement(const plan::Plan& plan) {
  case_data::Placement placement{plan};
  device::Address next = 0x7f00'0000'0000;
  for (const plan::Buffer& buffer : plan.buffers) {
    placement.buffers.push_back({buffer.address.value_or(next)});
    next += align_up(buffer.layout.size_in_bytes(), case_data::kGuardBytes) + 2 * case_data::kGuardBytes;
  }
  return placement;
}

template <typename Data>
Verdict judge_dry(const plan::Plan& plan) {
  const case_data::Placement placement = imagined_placement(plan);
  Data data(placement);
  check_computed_arguments(placement);
  return judge(data);
}

bool seems_small(const plan::Plan& plan) {
  constexpr double kMostElements = 1 << 23;
  constexpr double kMostNanoseconds = 3e9;  // On one core.
  constexpr double kWeightIfSorted = 16;    // The time limit cannot stop a sort.
  double elements = 0;
  for (const plan::Buffer& buffer : plan.buffers) {
    const bool is_sorted = buffer.sorts_expected || buffer.is_unordered;
    elements += static_cast<double>(buffer.layout.count) * (is_sorted ? kWeightIfSorted : 1);
  }
  return elements <= kMostElements && device_data::estimate_cost(plan).on_host <= kMostNanoseconds;
}

}  // namespace

// The estimate cannot see how long a loop is that depends on the data, so the attempt has a time limit too.
std::optional<Verdict> judge_without_launching(const plan::Plan& plan) {
  constexpr double kSeconds = 0.6;  // For filling, and again for judging.
  if (!seems_small(plan)) return std::nullopt;
  plan::Plan hurried = plan;
  hurried.timeout = kSeconds;
  try {
    return judge_dry<case_data::HostData>(hurried);
  } catch (const expr::OutOfTime&) {
    return std::nullopt;
  }
}

Verdict judge_a_sample(const plan::Plan& plan) { return judge_dry<case_data::SampledData>(plan); }

}  // namespace cubin::check
