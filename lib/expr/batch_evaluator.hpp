#pragma once

#include "expr/evaluator.hpp"

namespace cubin::expr {

/// Computes many neighbouring elements at once, in loops that vectorise, for the plain arithmetic and sums that most
/// expectations are. It gives the same bits as Evaluator, or else gives up: errors, large integers and everything that
/// takes a different course for each element are left to that.
class BatchEvaluator {
 public:
  static constexpr std::uint64_t kSize = 64;
  using Elements = std::array<std::uint64_t, kSize>;

  BatchEvaluator(const Expression& expression, std::span<const BufferView> buffers, const Deadline& deadline);

  /// The bits of the subject's elements from `first` on; any past its end repeat the last. False if it gave up.
  bool compute(std::uint64_t first, Elements& elements);

 private:
  /// Integers too are doubles, which is exact for as long as they are small.
  using Values = std::array<double, kSize>;

  struct Range {
    std::int64_t start = 0;
    std::int64_t stop = 0;
    std::int64_t step = 1;
  };

  /// Returns `scratch`, or values that it already has.
  const Values& evaluate(const Node& node, Values& scratch);
  void evaluate_unary(const Node& node, Values& result);
  void evaluate_binary(const Node& node, Values& result);
  void read(const Node& node, Values& result);
  void sum(const Node& loop, Values& total);
  void accumulate(const Node& clause, Values& total);
  void accumulate(const Node& loop, Range range, Values& total);
  /// Gives up unless it is the same for every element, and ascends.
  Range range_of(const Node& loop);
  void require_small(const Values& integers);

  const Expression& expression_;
  std::span<const BufferView> buffers_;
  const Deadline& deadline_;
  std::vector<Values> locals_;
  bool is_applicable_;
  bool gave_up_ = false;
  std::uint32_t steps_ = 0;
};

}  // namespace cubin::expr
