#pragma once

#include "record/store.hpp"

namespace cubin::capture {

/// What a buffer holds: a file of a store, or else one byte throughout.
struct Contents {
  std::string path{};
  std::uint8_t byte = 0;

  static Contents stored(const record::Store& store, const std::string& digest);

  [[nodiscard]] bool is_file() const { return !path.empty(); }
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] Contents part(std::uint64_t offset, std::uint64_t size, const record::Store& store) const;

  /// Files of equal contents have the same name, in any store.
  friend bool operator==(const Contents& a, const Contents& b) {
    return a.byte == b.byte && std::filesystem::path(a.path).filename() == std::filesystem::path(b.path).filename();
  }
};

}  // namespace cubin::capture
