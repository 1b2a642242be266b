#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace cubin::report {

enum class Colour : std::uint8_t { red, green, yellow };

/// Standard output or standard error, for text that people read.
class Terminal {
 public:
  explicit Terminal(std::FILE* stream);

  /// Adds colour only if the stream is a terminal and NO_COLOR is not set.
  [[nodiscard]] std::string coloured(std::string_view text, Colour colour) const;

  /// Flushes, so that the two streams stay in order. A failed write is an error.
  void write(std::string_view text) const;

 private:
  std::FILE* stream_;
  bool has_colour_;
};

/// A line at the bottom of a terminal that says which case is running. Without a terminal it writes nothing.
class Progress {
 public:
  explicit Progress(std::size_t case_count);

  void show(std::size_t index, std::string_view name);

  /// Erases the line. Call it before any other output.
  void clear();

 private:
  std::size_t case_count_;
  bool is_enabled_;
  bool is_showing_ = false;
};

/// Escapes control characters other than line ends and tabs, so that no name or kernel output can control the terminal.
/// The result is valid UTF-8.
std::string printable(std::string_view text);

/// Also escapes line ends and tabs, so that a name cannot fake a line of the report.
std::string printable_name(std::string_view name);

/// Cuts the middle out of each line that is too long for a person to read, as one that quotes a huge name is.
std::string abridged(std::string_view text);

/// Quotes a word for a POSIX shell, if it needs that.
std::string shell_quoted(std::string_view word);

}  // namespace cubin::report
