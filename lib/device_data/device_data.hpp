// A case's data on the device. Kernels fill and compare the buffers, and only summaries come back to the host.
//
// To save memory, initial and expected contents are computed again when a comparison needs them, a chunk at a time.
// They are stored whole only where computing them again is costly or impossible.
#pragma once

#include "case_data/case_data.hpp"
#include "data/let_values.hpp"
#include "device_data/filler.hpp"

namespace cubin::device_data {

/// The constructor and every function but costly_expectation() may throw case_data::HostFallback.
class DeviceData final : public case_data::CaseData {
 public:
  /// Fills the buffers.
  DeviceData(const case_data::Placement& placement, const Program& program, KernelCache& cache);

  data::Comparison compare(std::size_t buffer, const Deadline& deadline) override;
  data::Comparison compare_under(const plan::Plan& extended, std::size_t buffer, const Deadline& deadline) override;
  unsigned evaluate_assertion(std::size_t assertion, const Deadline& deadline) override;
  case_data::Evidence evidence_for(std::size_t assertion) override;
  void narrow(std::size_t buffer, case_data::UnwrittenMask& mask) override;
  void limit_unwritten(std::size_t buffer, const case_data::UnwrittenMask& mask) override;
  case_data::SavedResult save_result(std::size_t buffer) override;
  data::ElementSet find_changes(std::size_t buffer, const case_data::SavedResult& earlier) override;
  [[nodiscard]] std::optional<Bytes> costly_expectation(std::size_t buffer) const override;

 private:
  using Scratch = std::shared_ptr<device::Memory>;

  /// The arrays that are stored whole for one buffer. Any may be null.
  struct Stored {
    Scratch initial;
    Scratch expected;
    Scratch selected;  ///< The mask that its `where` gives.
    Scratch unwritten;
    Scratch final;  ///< A copy of a module's variable, which may be unaligned or in constant memory.
    std::optional<data::Comparison> input_comparison;
  };

  /// Shares the data of `base`, whose plan lacks only some lets at the end.
  DeviceData(const case_data::Placement& placement, const Program& program, const DeviceData& base);

  void compute(const plan::Array& array, const Deadline& deadline) override;
  void fill_with_poison(std::size_t buffer, const Deadline& deadline) override { fill_buffer(buffer, deadline); }
  void fill_buffer(std::size_t index, const Deadline& deadline);
  void store_initial(std::size_t index, const Deadline& deadline);
  void store_let(std::size_t index, const Deadline& deadline);
  data::LetValues compute_recurrence(const expr::Expression& value, const Deadline& deadline) const;
  void compute_expected(std::size_t index, const Deadline& deadline);
  void upload(const data::Source& source, std::size_t index, device::Address destination, const Deadline& deadline);

  void prepare_reads(const Deadline& deadline);
  data::Comparison compare_buffer(std::size_t index, const Deadline& deadline);
  static data::Comparison scan(Kernels& kernels, const CompareJob& job);
  bool differ(device::Address one, device::Address other, std::uint64_t size);
  void add_multisets(data::Comparison& whole, std::size_t index, const Deadline& deadline);
  void for_each_chunk(std::size_t index, const Deadline& deadline, const std::function<void(CompareJob)>& visit);

  [[nodiscard]] Scratch allocate(std::uint64_t size) const { return allocate_scratch(device_, size); }

  const Program& program_;
  Kernels& kernels_;
  KernelCache& cache_;
  device::Device& device_;
  std::vector<Word> constants_;
  Filler filler_;
  std::vector<Stored> stored_;
  std::vector<TracedReduction> trace_;  // Of the assertion that was evaluated last.
  bool has_prepared_reads_ = false;
};

}  // namespace cubin::device_data
