#pragma once

#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

Contents read_cubin(ByteView bytes);

/// The functions and variables that a cubin built with -rdc expects from another file.
std::vector<std::string> undefined_symbols(ByteView bytes);

}  // namespace cubin::image
