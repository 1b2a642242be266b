#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Holds a TMA descriptor's box against its buffer and the hardware's rules, of which the driver would say only
/// "invalid value".
device::TensorMap plan_tensor_map(const spec::Argument::TensorMap& given, const numeric::Layout& layout,
                                  const Location& where, Scope& scope);

}  // namespace cubin::plan
