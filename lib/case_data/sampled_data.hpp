#pragma once

#include "case_data/case_data.hpp"
#include "expr/probe.hpp"

namespace cubin::case_data {

/// The data of a dry run that is too large to compute. It evaluates a sample of each array, corners first, to find
/// errors in the spec. An element that the sample reads is computed then, so no array is ever allocated.
class SampledData final : public CaseData {
 public:
  explicit SampledData(const Placement& placement);

  /// A sample cannot show that a check is vacuous, so this finds nothing.
  data::Comparison compare(std::size_t /*buffer*/, const Deadline& /*deadline*/) override { return {}; }
  unsigned evaluate_assertion(std::size_t assertion, const Deadline& deadline) override;
  Evidence evidence_for(std::size_t /*assertion*/) override { return {views_}; }
  void narrow(std::size_t /*buffer*/, UnwrittenMask& /*mask*/) override {}
  void limit_unwritten(std::size_t /*buffer*/, const UnwrittenMask& /*mask*/) override {}

 private:
  using Value = expr::Walker::Value;

  void compute(const plan::Array& array, const Deadline& deadline) override;
  void fill_with_poison(std::size_t /*buffer*/, const Deadline& /*deadline*/) override {}
  void sample_expected(const plan::Buffer& buffer, std::uint64_t index);
  Value initial_element(std::size_t buffer, std::uint64_t index);
  Value element_of(const plan::Buffer& buffer, const data::Source& source, std::uint64_t index);
  Value probe(const expr::Expression& expression, std::uint64_t index);

  std::vector<expr::BufferView> views_;
  expr::ProbeContext context_;
  std::map<std::pair<std::size_t, std::uint64_t>, Value> initial_elements_;  // By buffer and index.
};

}  // namespace cubin::case_data
