// Recognises archives, clang's offload bundles and Tile IR. lib/image reads them; the launcher only tells them apart.
#pragma once

#include "support/bytes.hpp"

namespace cubin::container {

inline constexpr std::string_view kArchiveMagic = "!<arch>\n";
inline constexpr std::string_view kThinArchiveMagic = "!<thin>\n";
inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleMagic = "CCOB";
inline constexpr std::string_view kTileIrMagic = "\177TileIR";

inline bool is_archive(ByteView bytes) {
  return as_text(bytes).starts_with(kArchiveMagic) || as_text(bytes).starts_with(kThinArchiveMagic);
}

inline bool is_bundle(ByteView bytes) {
  return as_text(bytes).starts_with(kBundleMagic) || as_text(bytes).starts_with(kCompressedBundleMagic);
}

}  // namespace cubin::container
