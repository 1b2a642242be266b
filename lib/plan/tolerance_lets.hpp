// A tolerance that differs from element to element is kept in lets that the spec does not name. So it is computed
// wherever and whenever lets are.
#pragma once

#include "plan/plan.hpp"

namespace cubin::plan {

/// Appends a let of doubles with the value for each of the buffer's selected elements, and returns its index.
std::size_t add_tolerance_let(std::vector<Buffer>& buffers, std::size_t buffer, expr::Expression value);

/// Whether the buffer's expected values are expressions, whose rounding can be bounded.
bool can_accumulate(const Buffer& buffer);

/// Widens the buffer's tolerance by `factor` times what rounding in the accumulator's type may cost.
void allow_rounding(std::vector<Buffer>& buffers, std::size_t buffer, numeric::ElementType accumulator, double factor);

/// The plan's data, without its launches, as if the buffer's tolerance had "accumulate" too. The lets that this takes
/// come last. Empty if that would allow nothing more.
std::optional<Plan> with_accumulate(const Plan& plan, std::size_t buffer, numeric::ElementType accumulator);

}  // namespace cubin::plan
