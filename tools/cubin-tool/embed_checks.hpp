// The checks that `embed` makes of its inputs.
#pragma once

#include "embed/blob.hpp"

namespace cubin::tool {

struct Requirements {
  std::vector<std::string> kernels;        ///< Each must be in some input.
  std::vector<std::string> architectures;  ///< Every input must have an image for each.
};

/// Throws if a file is not GPU code, or is truncated.
void check_images(std::span<const embed::Blob> blobs);

/// Returns a message for each requirement that is not met.
std::vector<std::string> unmet_requirements(std::span<const embed::Blob> blobs, const Requirements& requirements);

}  // namespace cubin::tool
