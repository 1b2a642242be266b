#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cubin::compiler {

/// Compiled code on disk, a file for each key. It is only ever a shortcut: a directory that is missing, full, read-only
/// or damaged costs time and nothing else.
class Cache {
 public:
  /// `directory` is as in Request::cache_directory.
  explicit Cache(const std::optional<std::string>& directory);

  [[nodiscard]] bool is_enabled() const { return !directory_.empty(); }
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view contents) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const;

  std::string directory_;
};

}  // namespace cubin::compiler
