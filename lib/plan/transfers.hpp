// The fills and copies between launches.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// These come after the plan's launches so far. The buffer that they write is then no input.
void add_fill(const spec::Step::Fill& fill, Scope& scope, Plan& plan);
void add_copy(const spec::Step::Copy& copy, Scope& scope, Plan& plan);

}  // namespace cubin::plan
