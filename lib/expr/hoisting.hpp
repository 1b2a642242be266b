// Rewrites an expression so that costly parts are computed beforehand, into tables, with the same bits. Two kinds of
// part get a table:
//
// - One with a loop, which would be computed again and again from the same indexes. In a softmax,
//   `sum(exp(x[i0, k]) for k in range(n))` becomes a table with an element for each row.
// - A matrix product, which tiles compute many times faster. A factor that is not simply an array gets a table too.
//
// A table may have elements that the expression would never have asked for, such as those behind an `if`. So if any
// element has an error or drops a NaN, the tables are discarded and the original expression is evaluated.
#pragma once

#include <variant>

#include "expr/expression.hpp"
#include "expr/matrix_product.hpp"
#include "numeric/layout.hpp"
#include "support/deadline.hpp"

namespace cubin::expr {

struct Table {
  numeric::Layout layout;
  std::variant<Expression, MatrixProduct> value;
};

struct Hoisting {
  /// They are read as further buffers, numbered after the real ones. Each reads only the tables before it.
  std::vector<Table> tables;
  Expression rest;

  /// Some elements of the tables may not be needed, so the original expression may be quicker after all.
  bool is_speculative = false;

  /// The tables' share of the time.
  [[nodiscard]] Deadline deadline_within(const Deadline& whole) const {
    return is_speculative ? Deadline(whole.seconds_left() / 2) : whole;
  }
};

/// `layouts` are those of all buffers. The tables take at most `most_bytes`. Empty if nothing is worth a table.
std::optional<Hoisting> hoist(const Expression& expression, std::vector<const numeric::Layout*> layouts,
                              std::uint64_t most_bytes);

}  // namespace cubin::expr
