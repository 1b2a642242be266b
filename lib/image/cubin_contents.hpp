#pragma once

#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

Contents read_cubin(ByteView bytes);

/// The functions and variables that a cubin built with -rdc expects from another file. With a kernel, only those
/// that it or the module's data needs, since a driver loads each kernel by itself.
std::vector<std::string> undefined_symbols(ByteView bytes, const std::string& kernel);

}  // namespace cubin::image
