#pragma once

#define XXH_INLINE_ALL  // Keeps the public library free of a link to xxHash.
#include <xxhash.h>

#include <vector>

#include "support/format.hpp"

namespace cubin::compiler {

/// A 128-bit hash of a sequence of strings. It is not cryptographic, so it does not stop someone who can write to the
/// cache.
class Hash {
 public:
  Hash() { XXH3_128bits_reset(&state_); }

  Hash& add(std::string_view text) {
    const std::uint64_t size = text.size();  // So that "a", "bc" differs from "ab", "c".
    XXH3_128bits_update(&state_, &size, sizeof size);
    XXH3_128bits_update(&state_, text.data(), text.size());
    return *this;
  }

  Hash& add_all(const std::vector<std::string>& texts) {
    add(std::to_string(texts.size()));
    for (const std::string& text : texts) add(text);
    return *this;
  }

  [[nodiscard]] std::string hexadecimal() const {
    const XXH128_hash_t digest = XXH3_128bits_digest(&state_);
    return formatted("{:016x}{:016x}", digest.high64, digest.low64);
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace cubin::compiler
