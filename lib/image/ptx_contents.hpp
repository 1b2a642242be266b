#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// PTX is stored with padding, or at least a terminator. This is the text before that.
std::string_view ptx_text(ByteView bytes);

/// The PTX that `bytes` start with. Refuses text that stops in the middle of a declaration.
Image ptx_at(ByteView bytes);

Contents read_ptx(ByteView bytes);

}  // namespace cubin::image
