#include "report/terminal.hpp"

#include <unistd.h>

#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::report {

bool is_interactive(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && environment("TERM") != "dumb"; }

Terminal::Terminal(std::FILE* stream)
    : stream_(stream), has_colour_(is_interactive(stream) && environment("NO_COLOR").value_or("").empty()) {}

std::string Terminal::painted(std::string_view text, Colour colour) const {
  return has_colour_ ? formatted("\033[1;{}m{}\033[0m", 31 + static_cast<int>(colour), text) : std::string(text);
}

void Terminal::write(std::string_view text) const {
  if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size() || std::fflush(stream_) != 0) {
    refuse("cannot write to standard {}: {}", stream_ == stdout ? "output" : "error", errno_text());
  }
}

std::string printable(std::string_view text) {
  const auto is_control = [](char c) {
    return (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') || c == 0x7f;
  };
  if (std::none_of(text.begin(), text.end(), is_control)) return std::string(text);
  std::string result;
  for (const char c : text) result += is_control(c) ? formatted("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  return result;
}

std::string shell_quoted(std::string_view word) {
  const auto is_safe = [](char c) {
    return is_identifier_part(c) || std::string_view("+,-./:=@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_safe)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace cubin::report
