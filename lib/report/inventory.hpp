// What `inspect` tells of a file's images.
#pragma once

#include "image/image.hpp"

namespace cubin::report {

struct NumberedImage {
  std::size_t number = 0;  ///< Among all of the file's images, from 1.
  image::Image image;
};

/// A table with a row for each image.
std::string images_as_text(std::span<const NumberedImage> images);

/// A heading, and tables of the kernels and variables.
std::string contents_as_text(const NumberedImage& image, const image::Contents& contents);

/// One line of JSON. Without `contents`, it has no keys for kernels and variables.
std::string image_as_json(const NumberedImage& image, const image::Contents* contents);

}  // namespace cubin::report
