#pragma once

#include <memory>
#include <string>

#include "support/error.hpp"

namespace cubin {

/// A place in a file that the user wrote. Lines and columns count from 1; line 0 means the whole file. For a value
/// from the command line, `file` is the option and the line is 0.
struct Location {
  std::shared_ptr<const std::string> file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  static Location whole(std::string file) { return {std::make_shared<const std::string>(std::move(file))}; }

  /// The place `columns` further along the line.
  [[nodiscard]] Location advanced(std::size_t columns) const {
    return {file, line, column + static_cast<std::uint32_t>(columns)};
  }

  /// "file:line:column"
  [[nodiscard]] std::string text() const { return line == 0 ? *file : formatted("{}:{}:{}", *file, line, column); }
};

template <typename T>
struct Located {
  T value;
  Location where;
};

template <typename... Values>
[[noreturn]] void refuse_at(const Location& where, fmt::format_string<const Values&...> pattern,
                            const Values&... values) {
  refuse("{}: {}", where.text(), formatted(pattern, values...));
}

template <typename... Values>
[[noreturn]] void unsupported_at(const Location& where, fmt::format_string<const Values&...> pattern,
                                 const Values&... values) {
  unsupported("{}: {}", where.text(), formatted(pattern, values...));
}

}  // namespace cubin
