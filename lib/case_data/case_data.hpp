// The interface to a case's data: what each buffer held before the launches, holds after them, and should hold.
// HostData implements it in host memory and DeviceData with kernels; check::DataOwner chooses between them. SampledData
// stands in for HostData in the dry run of a large case.
//
// An execution is one run of all of a plan's launches, on freshly filled buffers. Poison (numeric/poison.hpp) fills
// each buffer that has no init, and differs from one execution to the next.
#pragma once

#include <map>

#include "data/compare.hpp"
#include "device/transfer.hpp"
#include "numeric/poison.hpp"
#include "plan/plan.hpp"

namespace cubin::case_data {

/// A multiple of 256, so buffers keep their allocation's alignment.
inline constexpr std::uint64_t kGuardBytes = 4096;

/// The poison on one side of a buffer, which reveals stray writes.
struct Guard {
  std::int64_t first_index = 0;  ///< In elements from the buffer's start.
  Bytes initial;
  Bytes final;
};

/// Where one execution's buffers are.
struct Placement {
  struct Buffer {
    device::Address address = 0;           ///< A field has one only while the data is on the device.
    std::optional<Bytes> value_at_load{};  ///< Of a module's variable that has no init.
    std::vector<Guard> guards{};
  };

  const plan::Plan& plan;
  device::Device* device = nullptr;  ///< Null in a dry run, which launches nothing.
  unsigned execution = 0;            ///< Its number, which selects the poison.
  std::vector<Buffer> buffers{};

  [[nodiscard]] numeric::Poison poison(std::size_t buffer) const {
    return {plan.buffers[buffer].layout.type, buffer, execution};
  }

  /// The same places, for a plan that has further lets at the end.
  [[nodiscard]] Placement under(const plan::Plan& extended) const {
    Placement same{extended, device, execution, buffers};
    same.buffers.resize(extended.buffers.size());
    return same;
  }

  /// The layouts and addresses, for expressions that read no contents.
  [[nodiscard]] std::vector<expr::BufferView> views() const {
    std::vector<expr::BufferView> views(buffers.size());
    for (std::size_t index = 0; index < buffers.size(); ++index)
      views[index] = {.layout = &plan.buffers[index].layout, .address = buffers[index].address};
    return views;
  }
};

/// The elements of one buffer that kept their poison in every execution so far. Only those count as unwritten, since in
/// a single execution a kernel may write the very value that an element held. The mask is a byte for each element, kept
/// on the host or the device, wherever the first execution's data was.
using UnwrittenMask = std::variant<std::monostate, data::Mask, std::shared_ptr<device::Memory>>;

/// A copy of what the launches left in one buffer, on the host or the device.
using SavedResult = std::variant<Bytes, std::shared_ptr<device::Memory>>;

/// What the host needs in order to retrace an assertion.
struct Evidence {
  struct Reduction {
    numeric::Number value;
    std::int64_t decided_at = 0;  ///< For an `all` or `any` that a term decided: the outer loop's value at that term.
  };

  std::vector<expr::BufferView> views;
  std::vector<std::unique_ptr<expr::ElementReader>> readers{};  ///< Those of the views.
  std::map<const expr::Node*, Reduction> reductions{};  ///< From a GPU, since they may be too long for the host.
};

/// Thrown by DeviceData for work that only the host can do.
struct HostFallback : std::runtime_error {
  using runtime_error::runtime_error;
};

class CaseData {
 public:
  explicit CaseData(const Placement& placement, const CaseData* predecessor = nullptr)
      : placement_(placement), plan_(placement.plan) {
    if (predecessor != nullptr) nan_droppers_ = predecessor->nan_droppers_;
  }
  virtual ~CaseData() = default;

  [[nodiscard]] const Placement& placement() const { return placement_; }

  /// Compares a buffer with its `expect`, or an input with its initial contents. Throws what expr::Evaluator does.
  virtual data::Comparison compare(std::size_t buffer, const Deadline& deadline) = 0;

  /// After `compare`, compares the same results under a plan from plan::with_accumulate. Empty without results.
  virtual data::Comparison compare_under(const plan::Plan& /*extended*/, std::size_t /*buffer*/,
                                         const Deadline& /*deadline*/) {
    return {};
  }

  /// Returns data::assertion_flags. Throws what expr::Evaluator does.
  virtual unsigned evaluate_assertion(std::size_t assertion, const Deadline& deadline) = 0;

  /// For the assertion that was evaluated last.
  virtual Evidence evidence_for(std::size_t assertion) = 0;

  /// Removes from the mask the elements of a poisoned buffer that no longer hold their poison.
  virtual void narrow(std::size_t buffer, UnwrittenMask& mask) = 0;

  /// Counts only the mask's elements as unwritten from now on, not every element that holds its poison.
  virtual void limit_unwritten(std::size_t buffer, const UnwrittenMask& mask) = 0;

  /// After the data has been judged. Empty without results.
  virtual SavedResult save_result(std::size_t /*buffer*/) { return {}; }

  /// The elements whose bits differ from an earlier run's.
  virtual data::ElementSet find_changes(std::size_t /*buffer*/, const SavedResult& /*earlier*/) { return {}; }

  /// The elements that have an expected value, and that were computed from values which were never written. Only a
  /// device with a Monitor can tell, and its data is on the host.
  virtual data::ElementSet find_unset(std::size_t /*buffer*/, const Deadline& /*deadline*/) { return {}; }

  /// Where such an element's value comes from. Empty for any other element.
  [[nodiscard]] virtual std::optional<device::UnsetOrigin> origin_of(std::size_t /*buffer*/,
                                                                     std::uint64_t /*index*/) const {
    return std::nullopt;
  }

  /// Whether a let that the expression reads, directly or not, passed over a NaN. See expr::StatusFlags.
  [[nodiscard]] bool has_dropped_nan_in_lets(const expr::Expression& expression) const {
    const std::vector<const plan::Array*> lets = plan_.lets_behind(expression.initial_reads);
    return std::any_of(lets.begin(), lets.end(),
                       [&](const plan::Array* let) { return nan_droppers_.contains(let->buffer); });
  }

  /// A buffer's expected contents or a let's values, if they were costly to compute and so are worth keeping in a
  /// fallback.
  [[nodiscard]] virtual std::optional<Bytes> costly_expectation(std::size_t /*buffer*/) const { return std::nullopt; }

 protected:
  /// Computes every array that needs no results, so that a wrong spec is refused before anything is launched.
  void fill() {
    const Deadline deadline(plan_.timeout);
    for (const plan::Array& array : plan_.arrays) {
      if (!array.reads_final) compute(array, deadline);
    }
    for (const std::size_t buffer : plan_.poisoned_buffers()) fill_with_poison(buffer, deadline);
  }

  /// A let that reads results is computed when it is first needed: here, for the reader of these inputs.
  void compute_late_lets(std::span<const std::size_t> inputs, const Deadline& deadline) {
    for (const plan::Array* const let : plan_.lets_behind(inputs)) {
      if (!let->reads_final || late_lets_done_.contains(let->buffer)) continue;
      compute(*let, deadline);
      late_lets_done_.insert(let->buffer);
    }
  }

  /// The same, for whatever a buffer is compared with.
  void compute_late_lets_for(std::size_t buffer, const Deadline& deadline) {
    for (const plan::Array& array : plan_.arrays) {
      if (array.buffer == buffer && array.reads_final) compute_late_lets(array.inputs, deadline);
    }
  }

  [[nodiscard]] data::ElementSet find_changes_on_host(std::size_t buffer, const SavedResult& earlier,
                                                      ByteView result) const {
    const numeric::Layout& layout = plan_.buffers[buffer].layout;
    if (const auto* const bytes = std::get_if<Bytes>(&earlier)) return data::find_changes(layout, *bytes, result);
    const device::Address copy = std::get<std::shared_ptr<device::Memory>>(earlier)->address();
    return data::find_changes(layout, device::download(*placement_.device, copy, result.size()), result);
  }

  const Placement& placement_;
  const plan::Plan& plan_;
  std::set<std::size_t> nan_droppers_;  ///< The lets that passed over a NaN.

 private:
  std::set<std::size_t> late_lets_done_;

  virtual void compute(const plan::Array& array, const Deadline& deadline) = 0;
  virtual void fill_with_poison(std::size_t buffer, const Deadline& deadline) = 0;
};

}  // namespace cubin::case_data
