// The output of `inspect`. An image is one piece of GPU code in a file, such as a cubin or PTX for one architecture.
#pragma once

#include "image/image.hpp"

namespace cubin::report {

struct NumberedImage {
  std::size_t number = 0;  ///< Its position among all of the file's images, from 1.
  image::Image image;
};

/// A table with a row for each image.
std::string images_as_text(std::span<const NumberedImage> images);

/// A heading, and tables of the kernels and variables.
std::string contents_as_text(const NumberedImage& image, const image::Contents& contents);

/// One line of JSON. Without `contents`, it has no keys for kernels and variables.
std::string image_as_json(const NumberedImage& image, const image::Contents* contents);

}  // namespace cubin::report
