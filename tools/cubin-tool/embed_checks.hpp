// What `embed` asks of its inputs before it writes anything.
#pragma once

#include "embed/blob.hpp"

namespace cubin::tool {

struct Requirements {
  std::vector<std::string> kernels;        ///< Each must be in some input.
  std::vector<std::string> architectures;  ///< Every input must have an image for each.
};

/// Refuses a file that is not whole GPU code.
void check_images(std::span<const embed::Blob> blobs);

/// A message for each.
std::vector<std::string> unmet_requirements(std::span<const embed::Blob> blobs, const Requirements& requirements);

}  // namespace cubin::tool
