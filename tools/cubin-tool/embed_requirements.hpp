// embed's --require-arch and --require-kernel.
#pragma once

#include "embed/blob.hpp"

namespace cubin::tool {

/// Prints an error for each requirement that is not met, and returns whether all are. Warns of an image that meets one
/// but that no driver would load: it is not an error, since the program may link the image at run time.
bool check_requirements(std::span<const embed::Blob> blobs, std::span<const std::string> architectures,
                        std::span<const std::string> kernels);

}  // namespace cubin::tool
