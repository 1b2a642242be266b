// An `init` or an `expect` that a Python function computes.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"
#include "reference/call.hpp"

namespace cubin::plan {

/// Checks what can be checked without Python.
data::Python plan_python(const spec::PythonValues& values, Scope& scope);

/// Asks Python for the parameters of each of the plan's functions, and gives them their arguments.
void bind_python_references(const spec::Case& chosen, Scope& scope, reference::Calls& calls, Plan& plan);

}  // namespace cubin::plan
