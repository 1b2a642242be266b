#pragma once

#include "data/array_file.hpp"
#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Evaluates the buffer's shape, or else takes it from its file's `array`.
std::vector<std::uint64_t> plan_shape(const spec::Buffer& buffer, const data::Array* array, Scope& scope);

/// Refuses too many axes or bytes.
numeric::Layout plan_layout(const spec::Buffer& buffer, numeric::NamedType type, std::vector<std::uint64_t> shape);

/// Plans the spec's buffers in order, then the others that records and four-bit elements take, and then the lets. Adds
/// them all to the scope. The caller sets Buffer::variable.
std::vector<Buffer> plan_buffers(const spec::Spec& spec, std::uint64_t seed, Scope& scope);

/// The graph of the buffers' arrays, each after its inputs. Refuses inits that read each other in a cycle.
std::vector<Array> plan_arrays(const std::vector<Buffer>& buffers);

}  // namespace cubin::plan
