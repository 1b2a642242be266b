#include "image/compression.hpp"

#include <lz4.h>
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

}  // namespace

Decompressed::Decompressed(const Image& image) : bytes_(image.stored) {
  constexpr std::uint64_t kMaxSize = std::uint64_t{1} << 30;
  if (image.compression == Compression::none) return;
  if (image.compression == Compression::obfuscated) unsupported("it is stored in a form that only NVIDIA's tools read");
  if (image.size > kMaxSize || image.stored.size() > kMaxSize) {
    refuse("it claims to hold {} bytes, but a compressed image may hold at most 1 GiB", image.size);
  }
  storage_.reset(std::malloc(image.size + 1));
  if (!storage_) throw std::bad_alloc();
  (image.compression == Compression::zstd ? undo_zstd : undo_lz4)(image.stored, storage_.get(), image.size);
  bytes_ = {static_cast<const std::uint8_t*>(storage_.get()), image.size};
}

}  // namespace cubin::image
