#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// Describes a texture of the buffer that has this layout, for a kernel that reads textures so. Refuses one that no GPU
/// could make.
device::TextureDescription plan_texture(const spec::Argument::Texture& given, const numeric::Layout& layout,
                                        const image::TextureReads& reads, const Location& where, Scope& scope);

}  // namespace cubin::plan
