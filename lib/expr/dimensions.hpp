// The indexes that a part of an expression depends on, which are the axes of its table.
#pragma once

#include "expr/interval.hpp"

namespace cubin::expr {

struct Dimension {
  /// A local variable, or a coordinate that is cut from an element's index, such as `i // n` or `i // n % m`.
  Node index;
  Interval values;
};

using Dimensions = std::vector<Dimension>;

/// `locals` has a slot for each variable that is set outside the node. Empty if one that it reads has no bounds, or if
/// there are more dimensions than an array can have.
std::optional<Dimensions> dimensions_of(const Node& node, LocalIntervals locals);

double element_count(const Dimensions& dimensions);

/// The node as the root of an expression of its own, whose axes are these dimensions.
Node over_axes(Node node, const Dimensions& dimensions, std::size_t outer_local_count);

/// The index along each dimension, counted from 0.
std::vector<Node> positions_in(const Dimensions& dimensions);

/// Whether two trees compute the same, wherever they stand in the text.
bool is_same(const Node& a, const Node& b);

}  // namespace cubin::expr
