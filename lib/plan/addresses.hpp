// The addresses that a spec states: where a buffer must lie, and where buffers lay when a file was saved.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Sets the address of each buffer that has one. Refuses buffers that overlap.
void plan_fixed_addresses(const spec::Spec& spec, std::vector<Buffer>& buffers, Scope& scope);

/// `contents` are those of a file that has `pointers`.
data::RelocatedFile plan_relocation(const spec::FileValues& given, InputFile contents, Scope& scope);

}  // namespace cubin::plan
