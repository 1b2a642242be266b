#pragma once

#include "cubin/compiler.hpp"
#include "support/bytes.hpp"

namespace cubin::compiler {

/// What the compiler gave, as bytes.
std::string encode_output(const Output& output);
Output decode_output(ByteView contents);

/// Compiled code on disk, a file for each key. It is only ever a shortcut: a directory that is missing, full, read-only
/// or damaged costs time and nothing else.
class Cache {
 public:
  /// As in a Request.
  explicit Cache(const std::optional<std::string>& directory);

  [[nodiscard]] bool is_enabled() const { return !directory_.empty(); }
  [[nodiscard]] std::optional<Output> find(const std::string& key) const;
  void store(const std::string& key, const Output& output) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const;

  std::string directory_;
};

}  // namespace cubin::compiler
