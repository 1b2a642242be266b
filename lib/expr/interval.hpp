// Bounds on an integer expression, found without evaluating it.
#pragma once

#include <span>

#include "expr/expression.hpp"

namespace cubin::expr {

/// Both ends are included.
struct Interval {
  Int64 low = 0;
  Int64 high = 0;

  [[nodiscard]] double size() const { return static_cast<double>(high) - static_cast<double>(low) + 1; }
};

/// By slot. Empty for a variable that has no known bounds.
using LocalIntervals = std::span<const std::optional<Interval>>;

/// Contains every value that the node can have. Empty if no such interval is known.
std::optional<Interval> interval_of(const Node& node, LocalIntervals locals);

/// The node's value, if the intervals leave it only one.
std::optional<Int64> known_value(const Node& node, LocalIntervals locals = {});

/// The values of a loop's variable. Empty unless the step is 1 and the loop can run.
std::optional<Interval> interval_of_variable(const Node& loop, LocalIntervals locals);

}  // namespace cubin::expr
