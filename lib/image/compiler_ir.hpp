// Files of NVIDIA's intermediate code: LTO IR, OptiX IR and Tile IR. Only their headers can be read.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

bool is_compiler_ir(ByteView file);

/// The whole file as an image. These formats do not state their length, so only a cut within the header is noticed.
Image compiler_ir_in(ByteView file);

}  // namespace cubin::image
