// Plans how a buffer is compared with its expected values: in what order, and with what tolerance.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// For {"sorted": name}: the expression that gives the values to sort.
expr::Expression bind_unsorted(const spec::Text& name, std::size_t buffer, Scope& scope);

void plan_comparison(const spec::Buffer& given, Buffer& buffer, Scope& scope);

}  // namespace cubin::plan
