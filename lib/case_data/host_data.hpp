#pragma once

#include "case_data/case_data.hpp"
#include "data/compare.hpp"
#include "data/let_values.hpp"

namespace cubin::case_data {

/// A case's data in host memory. Results that were not downloaded are unknown, as in a dry run.
class HostData final : public CaseData {
 public:
  /// Computes the initial and expected contents, except for the costly ones that `predecessor` already has.
  explicit HostData(const Placement& placement, const CaseData* predecessor = nullptr);

  void upload_initial_contents() const;
  void download_results();
  [[nodiscard]] ByteView result(std::size_t buffer) const { return buffers_[buffer].final.value(); }

  data::Comparison compare(std::size_t buffer, const Deadline& deadline) override;
  data::Comparison compare_under(const plan::Plan& extended, std::size_t buffer, const Deadline& deadline) override;
  unsigned evaluate_assertion(std::size_t assertion, const Deadline& deadline) override;
  Evidence evidence_for(std::size_t /*assertion*/) override { return {views_}; }
  void narrow(std::size_t buffer, UnwrittenMask& mask) override;
  void limit_unwritten(std::size_t buffer, const UnwrittenMask& mask) override;
  SavedResult save_result(std::size_t buffer) override { return buffers_[buffer].final.value(); }
  data::ElementSet find_changes(std::size_t buffer, const SavedResult& earlier) override {
    return find_changes_on_host(buffer, earlier, result(buffer));
  }
  data::ElementSet find_unset(std::size_t buffer, const Deadline& deadline) override;
  [[nodiscard]] std::optional<device::UnsetOrigin> origin_of(std::size_t buffer, std::uint64_t index) const override;

 private:
  struct Contents {
    std::optional<Bytes> initial;  ///< In a dry run, unknown for poison, for variables and for what reads them.
    std::shared_ptr<data::WideIntegers> wide;  ///< Takes the place of `initial`, for a let that needs it.
    std::optional<Bytes> final;
    data::Mask unwritten;  ///< Empty if no element is.
    device::UnsetResults unset;
    data::Mask unreadable;  ///< If any element is unset: those, and the unwritten ones. Expressions may read neither.
    std::optional<data::Expectation> expectation;
  };

  void compute(const plan::Array& array, const Deadline& deadline) override;
  void compute_let(std::size_t index, const Deadline& deadline);
  void fill_with_poison(std::size_t buffer, const Deadline& deadline) override;
  [[nodiscard]] data::Comparison compare_by(data::Rule rule, std::size_t buffer, const Deadline& deadline) const;
  [[nodiscard]] data::Expectation expectation_of(std::size_t index, const Deadline& deadline) const;
  [[nodiscard]] data::Mask unwritten_within(std::size_t buffer, const UnwrittenMask& mask) const;
  [[nodiscard]] std::optional<std::uint64_t> first_unset_byte(std::size_t buffer, std::uint64_t index) const;
  [[nodiscard]] Bytes packed(std::size_t storage) const;
  void set_initial(std::size_t buffer, Bytes contents);
  void set_final(std::size_t index, Bytes bytes, device::UnsetResults unset);
  void set_unwritten(std::size_t buffer, data::Mask unwritten);

  std::vector<Contents> buffers_;
  std::vector<expr::BufferView> views_;  // Expressions read buffers_ through these.
};

}  // namespace cubin::case_data
