#pragma once

#include "image/image.hpp"

namespace cubin::image {

bool is_fatbin(ByteView bytes);

/// The images of one fatbin, or of several in a row as a linker leaves them.
std::vector<Image> list_fatbin_images(ByteView bytes);

}  // namespace cubin::image
