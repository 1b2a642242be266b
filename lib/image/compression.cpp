#include "image/compression.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include "support/error.hpp"

namespace cubin::image {
namespace {

void undo_zstd(ByteView stored, void* plain, std::size_t size) {
  const std::size_t result = ZSTD_decompress(plain, size, stored.data(), stored.size());
  if (ZSTD_isError(result) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(result));
  if (result != size) refuse("its zstd data is damaged: it gives {} bytes, not {}", result, size);
}

void undo_lz4(ByteView stored, void* plain, std::size_t size) {
  const int result = LZ4_decompress_safe(as_text(stored).data(), static_cast<char*>(plain),
                                         static_cast<int>(stored.size()), static_cast<int>(size));
  if (result != static_cast<int>(size)) refuse("its LZ4 data is damaged: it does not give {} bytes", size);
}

/// Returns how many of the stored bytes it took.
std::size_t undo_zlib(ByteView stored, void* plain, std::size_t size) {
  uLongf given = size;
  uLong taken = stored.size();
  if (::uncompress2(static_cast<Bytef*>(plain), &given, stored.data(), &taken) != Z_OK || given != size)
    refuse("its zlib data is damaged: it does not give {} bytes", size);
  return taken;
}

}  // namespace

Decompressed::Decompressed(const Image& image) : bytes_(image.stored), taken_(image.stored.size()) {
  constexpr std::uint64_t kMaxSize = std::uint64_t{1} << 30;
  if (image.compression == Compression::none) return;
  if (image.compression == Compression::obfuscated) unsupported("it is stored in a form that only NVIDIA's tools read");
  const auto [size, offset] = image.within.value_or(Image::Whole{image.size, 0});
  if (size > kMaxSize || (image.compression == Compression::lz4 && image.stored.size() > kMaxSize)) {
    refuse("it claims to hold {} bytes, but a compressed image may hold at most 1 GiB", size);
  }
  storage_.reset(std::malloc(size + 1));
  if (!storage_) throw std::bad_alloc();
  if (image.compression == Compression::zlib) {
    taken_ = undo_zlib(image.stored, storage_.get(), size);
  } else {
    (image.compression == Compression::zstd ? undo_zstd : undo_lz4)(image.stored, storage_.get(), size);
  }
  bytes_ = slice({static_cast<const std::uint8_t*>(storage_.get()), size}, offset, image.size, "the image");
}

std::size_t Decompressed::length_of(const Image& image) {
  if (image.compression != Compression::zstd) return Decompressed(image).taken_;
  const std::size_t length = ZSTD_findFrameCompressedSize(image.stored.data(), image.stored.size());
  if (ZSTD_isError(length) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(length));
  return length;
}

}  // namespace cubin::image
