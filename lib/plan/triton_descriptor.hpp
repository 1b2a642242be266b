// The arguments that Triton's launcher passes for a tensor descriptor.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"
#include "spec/triton.hpp"

namespace cubin::plan {

/// The descriptor's view of its buffer, checked. Its box is not set.
device::TensorMap view_of(const spec::Argument::Descriptor& given, const Location& where, Scope& scope);

/// Appends a tensor map, the sizes and the strides.
void add_tma_descriptor(const spec::Argument::Descriptor& given, const Location& where,
                        const spec::TritonLaunch::Descriptor& metadata, Scope& scope,
                        std::vector<spec::Argument>& passed);

/// For a GPU without TMA, appends a pointer, the sizes, strides and flags, and then the sizes and strides again.
void add_plain_descriptor(const spec::Argument::Descriptor& given, const Location& where, const image::Kernel& kernel,
                          Scope& scope, std::vector<spec::Argument>& passed);

}  // namespace cubin::plan
