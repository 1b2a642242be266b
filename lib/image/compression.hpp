#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// Undoes LZ4 or zstd. Refuses data that does not come to exactly `size` bytes, and a `size` above 1 GiB.
Bytes decompress(Compression compression, ByteView stored, std::uint64_t size);

}  // namespace cubin::image
