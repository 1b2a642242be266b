// TMA descriptors. The hardware's rules are checked here, because the driver would say only "invalid value".
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// A map with its type, shape, strides and offset, and no box yet. `layout` is that of the view's buffer.
device::TensorMap plan_view(const spec::Argument::View& given, const numeric::Layout& layout, const Location& where,
                            Scope& scope);

/// Refuses a map that leaves its buffer, or that the hardware cannot use with any box.
void check_view(const device::TensorMap& map, const numeric::Layout& layout, const Location& where);

/// The whole map, checked.
device::TensorMap plan_tensor_map(const spec::Argument::TensorMap& given, const numeric::Layout& layout,
                                  const Location& where, Scope& scope);

}  // namespace cubin::plan
