#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace cubin::report {

enum class Colour : std::uint8_t { red, green, yellow };

/// Whether it is a terminal that understands escape sequences.
bool is_interactive(std::FILE* stream);

/// Standard output or standard error, for people.
class Terminal {
 public:
  explicit Terminal(std::FILE* stream);

  /// In colour only on a terminal, and not under NO_COLOR.
  [[nodiscard]] std::string painted(std::string_view text, Colour colour) const;

  /// Flushes, so that the two streams stay in order. A failed write is an error.
  void write(std::string_view text) const;

 private:
  std::FILE* stream_;
  bool has_colour_;
};

/// Spells out control characters, but for line ends and tabs, so that no name or kernel output can drive the terminal.
/// The result is valid UTF-8.
std::string printable(std::string_view text);

/// Those two as well, so that a name cannot forge a line.
std::string printable_name(std::string_view name);

/// One word for a POSIX shell.
std::string shell_quoted(std::string_view word);

}  // namespace cubin::report
