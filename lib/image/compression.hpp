#pragma once

#include <memory>

#include "image/image.hpp"

namespace cubin::image {

/// An image's bytes with LZ4, zstd or zlib undone, or the file's own if it is not compressed.
class Decompressed {
 public:
  /// Refuses data that does not come to exactly the size that it claims, and a size above 1 GiB.
  explicit Decompressed(const Image& image);

  [[nodiscard]] ByteView bytes() const { return bytes_; }

  /// How long the compressed data is that the image's stored bytes start with. Not for LZ4.
  static std::size_t length_of(const Image& image);

 private:
  std::shared_ptr<void> storage_;
  ByteView bytes_;
};

}  // namespace cubin::image
