// Derives from an expression another one, which tells how far a kernel that computes the same in a narrower type may
// stray. The result is an ordinary tree, so both of the host's evaluators and the data kernels can compute it.
//
// It is a running error analysis. Values that are read from buffers are exact. Each operation carries its operands'
// errors forward, and adds its own rounding. A sum is not taken in the order in which it is written, since a kernel
// may add its terms in any; docs/tolerances.md has the formula and its evidence.
#pragma once

#include <functional>

#include "expr/expression.hpp"

namespace cubin::expr {

/// Given the slot of a buffer or a let, returns that of a let with the bound for each element. Empty if all are exact.
/// It is called several times for one slot.
using BoundOfArray = std::function<std::optional<std::size_t>(std::size_t)>;

/// The bound is finite and not negative. Empty if the value is exact. `derived_nodes` counts the work for one `expect`,
/// with its lets, towards a limit.
std::optional<Node> rounding_bound(const Node& value, ElementType accumulator, const BoundOfArray& bound_of_array,
                                   std::size_t& derived_nodes);

}  // namespace cubin::expr
