#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// In the current context.
std::unique_ptr<Texture> make_cuda_texture(const TextureDescription& description, ByteView texels);

}  // namespace cubin::device
