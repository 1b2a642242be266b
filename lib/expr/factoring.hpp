// Recognises a sum that is a matrix product, and takes it apart.
#pragma once

#include "expr/interval.hpp"

namespace cubin::expr {

struct Factoring {
  /// Real. `left` does not read the column's index, nor `right` the row's. Each is 0 where the sum has no term because
  /// of a filter or a short range.
  Node left;
  Node right;
  std::size_t row_axis = 0;
  std::size_t column_axis = 0;                  ///< After `row_axis`. Every other axis is a batch.
  std::vector<std::optional<Interval>> locals;  ///< The axes, and then the variables of the sum's loops.
  bool has_exact_terms = false;
  bool is_padded = false;
};

/// `sum` is the root of an expression, and `axes` has the intervals of the slots below kFirstLoopSlot. Empty if it is
/// no product, or has too few rows or columns for tiles to pay.
std::optional<Factoring> factor(const Node& sum, LocalIntervals axes);

}  // namespace cubin::expr
