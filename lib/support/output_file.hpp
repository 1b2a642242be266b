#pragma once

#include <list>
#include <string>

#include "support/input_file.hpp"

namespace cubin {

/// A file that appears whole or not at all: it is written beside its destination, and renamed by commit().
/// "-" (standard output), devices and pipes cannot be replaced, so they are written directly. Errors name the path.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Whether it will be a regular file, and is not written directly.
  [[nodiscard]] bool is_replacing() const { return !destination_.empty(); }

  void write(ByteView bytes);
  void write(std::string_view text) { write(as_bytes(text)); }

  /// A hint that so many bytes will follow: blocks that are allocated at once are quicker to fill.
  void reserve(std::uint64_t size);

  /// Appends a whole file, in little memory whatever its size.
  void copy(const InputFile& input);

  /// Writes zeros until the file is `size` bytes long.
  void pad_to(std::uint64_t size);

  /// Ends the writing without replacing the destination. With several outputs, finish all before committing any.
  void finish();
  void commit();

 private:
  [[nodiscard]] std::string_view name() const { return path_ == "-" ? std::string_view("standard output") : path_; }
  void open();
  void flush();

  std::string path_;
  std::string destination_;  // With links followed, so that a link stays one. Empty when writing directly.
  std::string temporary_;    // Empty while the file has no name.
  Descriptor file_;
  Bytes pending_;
  std::uint64_t size_ = 0;
};

/// Writes all of it or nothing, through an OutputFile.
void write_file(const std::string& path, std::string_view text);

/// Replaces no destination until all are written, and then each in order.
void commit_all(std::list<OutputFile>& outputs);

/// A name such as /dev/stdout links to the file that a descriptor has open, which must not be replaced.
std::optional<int> descriptor_named(std::string_view path);

/// Whether two paths lead to one file, or would once it is made.
bool is_same_file(const std::string& a, const std::string& b);

/// Refuses an output that would replace an input or another output. Empty paths are ignored.
void check_outputs(const std::vector<std::string>& outputs, std::span<const std::string> inputs);

/// Makes the directory and those above it, unless they are there.
void make_directories(const std::string& path);

}  // namespace cubin
