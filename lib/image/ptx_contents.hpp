#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// The text of stored PTX, without the NULs that end or pad it.
std::string_view ptx_text(ByteView bytes);

/// The PTX that `bytes` start with. Refuses text that stops in the middle of a declaration.
Image ptx_at(ByteView bytes);

Contents read_ptx(ByteView bytes);

}  // namespace cubin::image
