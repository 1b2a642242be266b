// How clang's offload bundles start.
#pragma once

#include <string_view>

#include "support/bytes.hpp"

namespace cubin::container {

inline constexpr std::string_view kBundleSignature = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedBundleSignature = "CCOB";

inline bool is_bundle(ByteView bytes) {
  return as_text(bytes).starts_with(kBundleSignature) || as_text(bytes).starts_with(kCompressedBundleSignature);
}

}  // namespace cubin::container
