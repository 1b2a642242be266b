#pragma once

#include <optional>

#include "image/image.hpp"
#include "support/output_file.hpp"

namespace cubin::image {

/// An image to pack, and what to call its origin in errors.
struct PackInput {
  std::string origin;
  Image image;
};

/// Writes the images as one fatbin, in order. Without `compression`, an image from a fatbin keeps its own, and any
/// other gets zstd. Refuses a damaged image, and two that differ where a driver would load only one; a repeated one is
/// dropped.
void write_fatbin(std::span<const PackInput> inputs, std::optional<Compression> compression, OutputFile& out);

}  // namespace cubin::image
