#pragma once

#include <memory>
#include <string>

#include "support/bytes.hpp"
#include "support/descriptor.hpp"

namespace cubin {

/// The whole contents of a regular file or a pipe. Copies share them.
class InputFile {
 public:
  /// A file up to this size is copied into memory, so later writes to it do no harm. Larger files are mapped.
  static constexpr std::size_t kSmallBytes = std::size_t{64} << 10;

  /// Errors name the path.
  explicit InputFile(std::string path, std::size_t mapped_above = kSmallBytes);

  /// Contents that were made in memory; `name` stands for the path in messages.
  InputFile(std::string name, Bytes contents);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] ByteView bytes() const { return bytes_; }
  [[nodiscard]] std::string_view text() const { return as_text(bytes_); }

  /// A view of this file that holds only `bytes`, which must lie within it.
  [[nodiscard]] InputFile part(ByteView bytes) const;

  /// Null unless the file is mapped. Small files are closed, so that inputs can outnumber file descriptors.
  [[nodiscard]] const Descriptor* descriptor() const { return is_mapped_ ? descriptor_.get() : nullptr; }

  /// Copies some of the bytes. Unlike reading bytes(), it adds no large file's pages to this process's memory.
  void read_at(std::uint64_t offset, std::span<std::uint8_t> into) const;

  /// Gives back the memory of what has been read so far. The bytes stay valid, and are read again when needed.
  void release_pages() const;

 private:
  void load(std::size_t mapped_above);
  void adopt(Bytes contents);

  std::string path_;
  std::shared_ptr<const void> storage_;
  std::shared_ptr<const Descriptor> descriptor_;
  ByteView bytes_;
  bool is_mapped_ = false;  // False for a part().
};

/// False too if a directory on the way cannot be read.
bool path_exists(const std::string& path);

}  // namespace cubin
