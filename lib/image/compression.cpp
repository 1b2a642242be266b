#include "image/compression.hpp"

#include <lz4.h>
#include <lz4hc.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdlib>

#include "support/error.hpp"

namespace cubin::image {
namespace {

constexpr std::uint64_t kMaxImageSize = std::uint64_t{1} << 30;

void decompress_zstd(ByteView stored, void* plain, std::size_t size) {
  const std::size_t result = ZSTD_decompress(plain, size, stored.data(), stored.size());
  if (ZSTD_isError(result) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(result));
  if (result != size) refuse("its zstd data is damaged: it gives {} bytes, not {}", result, size);
}

void decompress_lz4(ByteView stored, void* plain, std::size_t size) {
  const int result = LZ4_decompress_safe(as_text(stored).data(), static_cast<char*>(plain),
                                         static_cast<int>(stored.size()), static_cast<int>(size));
  if (result != static_cast<int>(size)) refuse("its LZ4 data is damaged: it does not give {} bytes", size);
}

/// Returns how many of the stored bytes it consumed.
std::size_t decompress_zlib(ByteView stored, void* plain, std::size_t size) {
  uLongf given = size;
  uLong taken = stored.size();
  if (::uncompress2(static_cast<Bytef*>(plain), &given, stored.data(), &taken) != Z_OK || given != size)
    refuse("its zlib data is damaged: it does not give {} bytes", size);
  return taken;
}

/// Not a vector: zeroing it would commit memory for a size that may be false.
std::shared_ptr<void> allocate_for(std::uint64_t size, const Image& image) {
  if (size > kMaxImageSize || (image.compression == Compression::lz4 && image.stored.size() > kMaxImageSize)) {
    refuse("it claims to hold {} bytes, but a compressed image may hold at most 1 GiB", size);
  }
  std::shared_ptr<void> room(std::malloc(size + 1), &std::free);
  if (!room) throw std::bad_alloc();
  return room;
}

std::shared_ptr<void> decompress(const Image& image, std::uint64_t size) {
  std::shared_ptr<void> plain = allocate_for(size, image);
  if (image.compression == Compression::zlib) {
    decompress_zlib(image.stored, plain.get(), size);
  } else {
    (image.compression == Compression::zstd ? decompress_zstd : decompress_lz4)(image.stored, plain.get(), size);
  }
  return plain;
}

/// A stream's images are read one after another, so each thread keeps its latest stream to decompress it only once.
std::shared_ptr<void> decompress_stream(const Image& image) {
  thread_local std::shared_ptr<void> latest;
  Image::SharedStream& stream = *image.stream;
  const std::scoped_lock lock(stream.mutex);
  latest = stream.decompressed.lock();
  if (!latest) stream.decompressed = latest = decompress(image, stream.size);
  return latest;
}

}  // namespace

Decompressed::Decompressed(const Image& image) : bytes_(image.stored) {
  if (image.compression == Compression::none) return;
  if (image.compression == Compression::obfuscated) unsupported("it is stored in a form that only NVIDIA's tools read");
  storage_ = image.stream ? decompress_stream(image) : decompress(image, image.size);
  const ByteView all(static_cast<const std::uint8_t*>(storage_.get()), image.stream ? image.stream->size : image.size);
  bytes_ = slice(all, image.offset_in_stream, image.size, "the image");
}

std::size_t Decompressed::length_of(const Image& image) {
  if (image.compression == Compression::zlib)
    return decompress_zlib(image.stored, allocate_for(image.size, image).get(), image.size);
  const std::size_t length = ZSTD_findFrameCompressedSize(image.stored.data(), image.stored.size());
  if (ZSTD_isError(length) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(length));
  return length;
}

Bytes compress(ByteView plain, Compression compression) {
  constexpr int kZstdLevel = 17;
  if (plain.size() > kMaxImageSize)
    refuse("it has {} bytes, but a compressed image may hold at most 1 GiB", plain.size());
  Bytes packed;
  if (compression == Compression::zstd) {
    packed.resize(ZSTD_compressBound(plain.size()));
    const std::size_t size = ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), kZstdLevel);
    packed.resize(ZSTD_isError(size) != 0 ? 0 : size);
  } else {
    packed.resize(LZ4_compressBound(static_cast<int>(plain.size())));
    packed.resize(LZ4_compress_HC(as_text(plain).data(), reinterpret_cast<char*>(packed.data()),
                                  static_cast<int>(plain.size()), static_cast<int>(packed.size()),
                                  LZ4HC_CLEVEL_DEFAULT));
  }
  if (packed.empty()) throw std::bad_alloc();  // With room for the worst case, nothing else can fail.
  return packed;
}

}  // namespace cubin::image
