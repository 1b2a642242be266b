#pragma once

#include "container/stored_image.hpp"

namespace cubin::detail {

/// The images in what a driver is about to load. It takes no length, and would read past the end of one that is cut
/// off, so that is refused. Empty for a form that only the driver knows.
std::vector<container::Image> check_image(ByteView bytes);

}  // namespace cubin::detail
