// A fatbin is NVIDIA's container for images of the same code for several architectures.
#pragma once

#include "container/stored_image.hpp"

namespace cubin::container {

bool is_fatbin(ByteView bytes);

/// Visits the images of the fatbin that starts at `start`, and returns where it ends.
std::uint64_t visit_fatbin(ByteView bytes, std::uint64_t start, const ImageVisitor& visit);

}  // namespace cubin::container
