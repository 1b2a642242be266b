// An image is GPU code for one architecture: a cubin, PTX, a compiler's IR or an AMD code object. This describes one as
// it is stored in a file, before it is decompressed or parsed.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "container/architecture.hpp"
#include "support/bytes.hpp"

namespace cubin::container {

/// `unknown` is a fatbin entry of a kind that was not in use when this was written.
enum class Kind : std::uint8_t { cubin, ptx, lto, amdgpu, tile, optix, unknown };
enum class Compression : std::uint8_t { none, lz4, zstd, obfuscated, zlib };

/// The names used in reports.
std::string_view name_of(Kind kind);
std::string_view name_of(Compression compression);

/// The inverse of name_of; `unknown` for any other name.
Kind kind_named(std::string_view name);

/// For a file that holds such an image, without the dot.
std::string_view extension_of(Kind kind);

/// Whether the kernels of such an image can be listed. The others can only be measured and copied.
inline bool is_readable(Kind kind) { return kind == Kind::cubin || kind == Kind::ptx || kind == Kind::amdgpu; }

/// It points into the file's bytes, which must outlive it.
struct Image {
  Kind kind = Kind::cubin;
  Architecture architecture;
  ByteView stored;
  Compression compression = Compression::none;
  std::uint64_t size = 0;      ///< After decompression.
  ByteView container;          ///< What the driver loads: the fatbin or bundle around the image, or else the image.
  ByteView entry_header{};     ///< Empty unless it is in a fatbin.
  bool may_be_linked = false;  ///< Of PTX: nvlink, and not ptxas, may be what lays out its variables.

  /// A compressed bundle holds all its images in one stream, as does a concatenated fatbin entry. They share its
  /// decompressed bytes while any is being read.
  struct SharedStream {
    std::uint64_t size = 0;
    std::mutex mutex;
    std::weak_ptr<void> decompressed;
  };
  std::shared_ptr<SharedStream> stream{};
  std::uint64_t offset_in_stream = 0;

  // Where it was found, if in a host file.
  std::string_view member{};  ///< Of an archive.
  std::string_view section{};
  std::shared_ptr<const void> owner{};  ///< Keeps the members of a thin archive, which are other files, in memory.

  [[nodiscard]] bool is_bare() const { return container.data() == stored.data(); }

  /// An image that is in no fatbin.
  static Image bare(Kind kind, Architecture architecture, ByteView bytes) {
    return {kind, std::move(architecture), bytes, Compression::none, bytes.size(), bytes};
  }
};

using ImageVisitor = std::function<void(const Image&)>;

/// Whether a driver prefers `a` to `b` when both can run: machine code before PTX, then the closest architecture.
bool is_preferred(const Image& a, const Image& b);

/// The image that a driver would run on the GPU. Null if none fits.
const Image* choose_image(std::span<const Image> images, const Architecture& gpu);

/// "sm_90 cubin"
std::string describe(const Image& image);

/// "sm_90 cubin, sm_75 PTX", naming each once.
std::string describe_all(std::span<const Image> images);

}  // namespace cubin::container
