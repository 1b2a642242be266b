#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// In the order of the spec's buffers. They are added to the scope; `variable` is left for the caller to set.
std::vector<Buffer> plan_buffers(const spec::Spec& spec, Scope& scope);

/// An order in which each buffer comes after those that its init reads. Refuses a cycle.
std::vector<std::size_t> order_for_filling(const std::vector<Buffer>& buffers);

}  // namespace cubin::plan
