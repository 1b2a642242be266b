// The way in to GPU code files: list a file's images, choose one, read it. Nothing in a file is trusted.
#pragma once

#include <span>

#include "image/architecture.hpp"
#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

enum class Kind : std::uint8_t { cubin, ptx, lto };
enum class Compression : std::uint8_t { none, lz4, zstd };

/// Code for one architecture. It views the file's bytes, which must outlive it.
struct Image {
  Kind kind = Kind::cubin;
  Architecture architecture;
  ByteView stored;  ///< As it lies in the file.
  Compression compression = Compression::none;
  std::uint64_t size = 0;  ///< Decompressed.
  ByteView container;      ///< What a driver is given to load it: the fatbin around it, or else the image itself.
};

/// Whether the bytes start like a file that list_images reads.
bool is_gpu_code(ByteView file);

/// The images of a cubin, a fatbin (or several in a row) or PTX, told by content. Refuses a truncated or unknown
/// file, but decompresses nothing.
std::vector<Image> list_images(ByteView file);

/// The image that a driver would run on a GPU of `sm`: machine code before PTX, then the closest. Null if none fits.
const Image* choose_image(std::span<const Image> images, unsigned sm);

/// Kernels, sorted by symbol, and variables.
Contents read_contents(const Image& image);

/// The text of a PTX image, decompressed.
std::string read_ptx(const Image& image);

/// "sm_90 cubin"
std::string describe(const Image& image);

}  // namespace cubin::image
