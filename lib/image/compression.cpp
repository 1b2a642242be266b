#include "image/compression.hpp"

#include <lz4.h>
#include <zstd.h>

#include "support/error.hpp"

namespace cubin::image {

Bytes decompress(Compression compression, ByteView stored, std::uint64_t size) {
  constexpr std::uint64_t kMaxSize = std::uint64_t{1} << 30;
  if (size > kMaxSize || stored.size() > kMaxSize) {
    refuse("it claims to hold {} bytes, but a compressed image may hold at most 1 GiB", size);
  }
  Bytes plain(size);
  if (compression == Compression::zstd) {
    const std::size_t result = ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size());
    if (ZSTD_isError(result) != 0) refuse("its zstd data is damaged: {}", ZSTD_getErrorName(result));
    if (result != size) refuse("its zstd data is damaged: it gives {} bytes, not {}", result, size);
  } else {
    const int result = LZ4_decompress_safe(as_text(stored).data(), reinterpret_cast<char*>(plain.data()),
                                           static_cast<int>(stored.size()), static_cast<int>(size));
    if (result != static_cast<int>(size)) refuse("its LZ4 data is damaged: it does not give {} bytes", size);
  }
  return plain;
}

}  // namespace cubin::image
