#pragma once

#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

Contents read_cubin(ByteView bytes);

}  // namespace cubin::image
