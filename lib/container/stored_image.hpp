// GPU code as it lies in a file, before anything is decompressed or parsed.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "container/architecture.hpp"
#include "support/bytes.hpp"

namespace cubin::container {

enum class Kind : std::uint8_t { cubin, ptx, lto, amdgpu };
enum class Compression : std::uint8_t { none, lz4, zstd, obfuscated, zlib };

/// As reports spell them.
std::string_view name_of(Kind kind);
std::string_view name_of(Compression compression);

/// Code for one architecture. It views the file's bytes, which must outlive it.
struct Image {
  Kind kind = Kind::cubin;
  Architecture architecture;
  ByteView stored;
  Compression compression = Compression::none;
  std::uint64_t size = 0;  ///< Decompressed.
  ByteView container;  ///< What a driver is given to load it: the fatbin or bundle around it, or else the image itself.

  /// What images that are compressed together come to. They share it while any reader holds it.
  struct Whole {
    std::uint64_t size = 0;
    std::mutex mutex;
    std::weak_ptr<void> decompressed;
  };
  std::shared_ptr<Whole> whole{};
  std::uint64_t offset_in_whole = 0;

  // Where in a host file it was found.
  std::string_view member{};  ///< Of an archive.
  std::string_view section{};

  /// An image that is in no fatbin.
  static Image bare(Kind kind, Architecture architecture, ByteView bytes) {
    return {kind, std::move(architecture), bytes, Compression::none, bytes.size(), bytes};
  }
};

using ImageVisitor = std::function<void(const Image&)>;

/// Whether a driver would sooner run `a` than `b`, if both fit the GPU: machine code before PTX, then the closest.
bool is_preferred(const Image& a, const Image& b);

/// The image that a driver would run on the GPU. Null if none fits.
const Image* choose_image(std::span<const Image> images, const Architecture& gpu);

/// "sm_90 cubin"
std::string describe(const Image& image);

/// "sm_90 cubin, sm_75 PTX", naming each once.
std::string describe_all(std::span<const Image> images);

}  // namespace cubin::container
