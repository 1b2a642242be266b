#include "image/compression.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdlib>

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

/// Not a vector, which would first fill it: with zeros, and with pages for a size that may be a lie.
std::shared_ptr<void> room_for(std::uint64_t size, const Image& image) {
  constexpr std::uint64_t kMaxSize = std::uint64_t{1} << 30;
  if (size > kMaxSize || (image.compression == Compression::lz4 && image.stored.size() > kMaxSize)) {
    refuse("it claims to hold {} bytes, but a compressed image may hold at most 1 GiB", size);
  }
  std::shared_ptr<void> room(std::malloc(size + 1), &std::free);
  if (!room) throw std::bad_alloc();
  return room;
}

std::shared_ptr<void> decompress(const Image& image, std::uint64_t size) {
  std::shared_ptr<void> plain = room_for(size, image);
  if (image.compression == Compression::zlib) {
    undo_zlib(image.stored, plain.get(), size);
  } else {
    (image.compression == Compression::zstd ? undo_zstd : undo_lz4)(image.stored, plain.get(), size);
  }
  return plain;
}

/// A bundle's images are read in a row, so each thread holds on to its latest, which is then decompressed only once.
std::shared_ptr<void> decompress_whole(const Image& image) {
  thread_local std::shared_ptr<void> latest;
  Image::Whole& whole = *image.whole;
  const std::scoped_lock lock(whole.mutex);
  latest = whole.decompressed.lock();
  if (!latest) whole.decompressed = latest = decompress(image, whole.size);
  return latest;
}

}  // namespace

Decompressed::Decompressed(const Image& image) : bytes_(image.stored) {
  if (image.compression == Compression::none) return;
  if (image.compression == Compression::obfuscated) unsupported("it is stored in a form that only NVIDIA's tools read");
  storage_ = image.whole ? decompress_whole(image) : decompress(image, image.size);
  const ByteView all(static_cast<const std::uint8_t*>(storage_.get()), image.whole ? image.whole->size : image.size);
  bytes_ = slice(all, image.offset_in_whole, image.size, "the image");
}

std::size_t Decompressed::length_of(const Image& image) {
  if (image.compression == Compression::zlib)
    return undo_zlib(image.stored, room_for(image.size, image).get(), image.size);
  const std::size_t length = ZSTD_findFrameCompressedSize(image.stored.data(), image.stored.size());
  if (ZSTD_isError(length) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(length));
  return length;
}

}  // namespace cubin::image
