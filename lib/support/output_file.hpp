#pragma once

#include <string>

#include "support/bytes.hpp"
#include "support/descriptor.hpp"

namespace cubin {

/// A file that appears whole or not at all: it is written beside its destination, and renamed by commit().
/// "-" (standard output), devices and pipes cannot be replaced, so they are written directly. Errors name the path.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(ByteView bytes);
  void write(std::string_view text) { write(as_bytes(text)); }

  /// Writes zeros until the file is `size` bytes long.
  void pad_to(std::uint64_t size);

  /// Ends the writing without replacing the destination. With several outputs, finish all before committing any.
  void finish();
  void commit();

 private:
  void open();
  void flush();

  std::string path_;
  std::string destination_;  // With links followed, so that a link stays one. Empty when writing directly.
  std::string temporary_;    // Empty while the file has no name.
  Descriptor file_;
  Bytes pending_;
  std::uint64_t size_ = 0;
};

}  // namespace cubin
