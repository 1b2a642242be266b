// GPU code inside the files of a host: objects, archives, shared libraries and programs.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

bool is_host_file(ByteView file);

/// In the order of the file. Empty if there is none.
std::vector<Image> list_host_images(ByteView file);

}  // namespace cubin::image
