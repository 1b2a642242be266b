#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Plans the spec's buffers in order, and adds them to the scope. The caller sets Buffer::variable.
std::vector<Buffer> plan_buffers(const spec::Spec& spec, Scope& scope);

/// The graph of the buffers' arrays, each after its inputs. Refuses inits that read each other in a cycle.
std::vector<Array> plan_arrays(const std::vector<Buffer>& buffers);

}  // namespace cubin::plan
