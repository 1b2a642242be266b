#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Describes a texture over the buffer. `reads` chooses between a CUDA array and linear memory. Refuses a texture that
/// no GPU could create.
device::TextureDescription plan_texture(const spec::Argument::Texture& given, const numeric::Layout& layout,
                                        const image::TextureReads& reads, const Location& where, Scope& scope);

}  // namespace cubin::plan
