// Shares out the elements of an expression among the cores, in batches.
#pragma once

#include "data/fill.hpp"
#include "support/parallel.hpp"

namespace cubin::data {

/// One thread's. `exact` is for the batches on which `batch` gives up.
struct Evaluators {
  expr::BatchEvaluator batch;
  expr::Evaluator exact;
};

/// Calls `visit(evaluators, first element, lanes)` for each batch. Those of a recurrence come in order.
template <typename Visit>
void for_each_batch(const expr::Expression& expression, std::uint64_t count, const Inputs& inputs, const Visit& visit) {
  constexpr std::uint64_t kBatchSize = expr::BatchEvaluator::kSize;
  // An element that runs a loop may cost as much as thousands that do not, so even a small array is shared out.
  constexpr std::uint64_t kPiecesOfLoops = 64;
  std::uint64_t piece = kCheapElementsPerPiece;
  if (has_loop(expression.root)) piece = std::min(piece, align_up(count / kPiecesOfLoops + 1, kBatchSize));
  if (expression.is_recurrence) piece = count + 1;
  parallel_for(count, piece, [&](std::uint64_t begin, std::uint64_t end) {
    Evaluators evaluators{{expression, inputs.buffers, inputs.deadline}, {expression, inputs.buffers, inputs.deadline}};
    for (std::uint64_t first = begin; first < end; first += kBatchSize)
      visit(evaluators, first, numeric::low_bits(static_cast<int>(std::min(kBatchSize, end - first))));
  });
}

}  // namespace cubin::data
