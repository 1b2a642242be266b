#pragma once

#include <memory>
#include <string>

#include "support/bytes.hpp"

namespace cubin {

/// The whole contents of a regular file or a pipe. Copies share them. The bytes are aligned for any ELF structure.
class InputFile {
 public:
  /// Errors name the path.
  explicit InputFile(std::string path);

  /// Contents that were made in memory; `name` stands for the path in messages.
  InputFile(std::string name, Bytes contents);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] ByteView bytes() const { return bytes_; }
  [[nodiscard]] std::string_view text() const { return as_text(bytes_); }

 private:
  void load();
  void adopt(Bytes contents);

  std::string path_;
  std::shared_ptr<const void> storage_;
  ByteView bytes_;
};

}  // namespace cubin
