// Finds GPU code in host files: objects, archives, shared libraries and programs.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

bool is_host_file(ByteView file);

/// In file order; empty if there are none. A thin archive's members are found relative to `path`.
std::vector<Image> list_host_images(ByteView file, const std::string& path, const Progress& progress);

}  // namespace cubin::image
