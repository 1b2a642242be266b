#pragma once

#include <memory>
#include <utility>

#include "image/image.hpp"
#include "support/error.hpp"

namespace cubin::image {

/// An image's decompressed bytes. If it is not compressed, they are the file's own.
class Decompressed {
 public:
  /// Refuses data that does not decompress to exactly its stated size, and a size above 1 GiB.
  explicit Decompressed(const Image& image);

  [[nodiscard]] ByteView bytes() const { return bytes_; }

  /// The length of the zlib or zstd stream at the start of the image's stored bytes.
  static std::size_t length_of(const Image& image);

 private:
  std::shared_ptr<void> storage_;
  ByteView bytes_;
};

/// As one LZ4 block or one zstd frame. Refuses more than could be decompressed again.
Bytes compress(ByteView plain, Compression compression);

/// Limits the total decompressed size of a file's images, so that the time to read it is proportional to its size.
class ExpansionBudget {
 public:
  explicit ExpansionBudget(std::uint64_t file_size)
      : limit_(kFreeBytes + kRatio * static_cast<double>(file_size)), file_size_(file_size) {}

  void spend(std::uint64_t bytes) {
    spent_ += static_cast<double>(std::min<std::uint64_t>(bytes, kFreeBytes));  // A larger image is never decompressed.
    if (is_spent()) {
      refuse("its {} bytes claim to hold {:.0f} when decompressed, but the limit is 1 GiB and {} times a file's size",
             file_size_, spent_, kRatio);
    }
  }

  /// Uncompressed images count too: a bundle's entries may overlap. A stream counts whole, however little of it is
  /// images.
  void spend(std::span<const Image> images) {
    const Image::SharedStream* stream = nullptr;
    std::uint64_t prepaid = 0;
    for (const Image& image : images) {
      if (std::exchange(stream, image.stream.get()) != image.stream.get()) {
        prepaid = stream != nullptr ? stream->size : 0;
        spend(prepaid);
      }
      const std::uint64_t covered = std::min(prepaid, image.size);
      prepaid -= covered;
      spend(image.size - covered);
    }
  }

  [[nodiscard]] bool is_spent() const { return spent_ > limit_; }

 private:
  static constexpr std::uint64_t kFreeBytes = std::uint64_t{1} << 30;
  static constexpr int kRatio = 1000;

  double limit_;
  std::uint64_t file_size_;
  double spent_ = 0;
};

}  // namespace cubin::image
