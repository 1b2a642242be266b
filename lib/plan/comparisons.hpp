// Plans how a buffer is compared with its expected values: in what order, and with what tolerance.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// For {"sorted": name}: the expression that gives the values to sort.
expr::Expression bind_unsorted(const spec::Text& name, std::size_t buffer, Scope& scope);

/// `buffers` has all the buffers and lets, with their sources. A tolerance may add lets to it.
void plan_comparison(const spec::Buffer& given, std::size_t index, std::vector<Buffer>& buffers, Scope& scope);

}  // namespace cubin::plan
