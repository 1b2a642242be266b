// The arguments that Triton's launcher passes for a tensor descriptor.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"
#include "spec/triton.hpp"

namespace cubin::plan {

/// Checked, and with no box.
device::TensorMap view_of(const spec::Argument::Descriptor& given, const Location& where, Scope& scope);

/// A tensor map, the sizes and the strides.
void add_tma_descriptor(const spec::Argument::Descriptor& given, const Location& where,
                        const spec::TritonLaunch::Descriptor& metadata, Scope& scope,
                        std::vector<spec::Argument>& passed);

/// For a GPU without TMA: a pointer and all that a map would hold, then the sizes and the strides again.
void add_plain_descriptor(const spec::Argument::Descriptor& given, const Location& where, const image::Kernel& kernel,
                          Scope& scope, std::vector<spec::Argument>& passed);

}  // namespace cubin::plan
