// A folder of files that are named by the digests of their contents, so that equal contents are stored once.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "support/bytes.hpp"

namespace cubin::record {

/// The digest of contents that are all zeros, of any size. They have no file.
inline constexpr std::string_view kZeros = "zeros";

bool is_digest(std::string_view text);

/// Contents that may be larger than the host's memory.
struct Chunks {
  static constexpr std::uint64_t kBytes = std::uint64_t{32} << 20;

  std::uint64_t size = 0;
  /// Returns up to kBytes of them, which stay valid until the next call.
  std::function<ByteView(std::uint64_t offset, std::uint64_t size)> read;

  static Chunks of(ByteView bytes);
  void for_each(const std::function<void(ByteView)>& use) const;
};

std::string digest_of(const Chunks& contents);

class Store {
 public:
  explicit Store(std::filesystem::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] std::string path_of(const std::string& digest) const { return directory_ / digest; }

  /// Reads nothing if the contents are there already. Several processes may share a store.
  void put(const std::string& digest, const Chunks& contents) const;

  /// Returns the digest.
  [[nodiscard]] std::string put(ByteView contents) const;

 private:
  std::filesystem::path directory_;
};

}  // namespace cubin::record
