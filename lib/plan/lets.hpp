#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Plans the spec's lets, each after those that it reads, and adds them to the scope, which must have the buffers.
std::vector<Buffer> plan_lets(const spec::Spec& spec, Scope& scope);

}  // namespace cubin::plan
