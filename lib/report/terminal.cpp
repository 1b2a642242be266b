#include "report/terminal.hpp"

#include <llvm/Support/ConvertUTF.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::report {
namespace {

/// C1 controls, bidirectional overrides, invisible and non-breaking spaces, and code points that XML forbids.
bool is_deceptive(llvm::UTF32 c) {
  return (c >= 0x80 && c <= 0xa0) || c == 0x200b || (c >= 0x2028 && c <= 0x202f) || (c >= 0x2066 && c <= 0x2069) ||
         c == 0xfeff || c == 0xfffe || c == 0xffff;
}

std::string escape_unprintable(std::string_view text, bool keeps_layout) {
  const auto is_plain = [&](char c) { return (c >= ' ' && c <= '~') || (keeps_layout && (c == '\n' || c == '\t')); };
  if (std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string result;
  const ByteView bytes = as_bytes(text);
  for (const llvm::UTF8* at = bytes.data(); at != bytes.data() + bytes.size();) {
    const llvm::UTF8* const start = at;
    llvm::UTF32 c = 0;
    if (convertUTF8Sequence(&at, bytes.data() + bytes.size(), &c, llvm::strictConversion) != llvm::conversionOK ||
        (c < 0x80 && !is_plain(static_cast<char>(c)))) {
      result += formatted("\\x{:02x}", *start);
      at = start + 1;
    } else {
      result += is_deceptive(c) ? formatted("\\u{:04x}", c) : std::string(start, at);
    }
  }
  return result;
}

/// Whether the stream is a terminal that understands escape sequences.
bool is_interactive(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && environment("TERM") != "dumb"; }

}  // namespace

Terminal::Terminal(std::FILE* stream)
    : stream_(stream), has_colour_(is_interactive(stream) && environment("NO_COLOR").value_or("").empty()) {}

std::string Terminal::coloured(std::string_view text, Colour colour) const {
  return has_colour_ ? formatted("\033[1;{}m{}\033[0m", 31 + static_cast<int>(colour), text) : std::string(text);
}

void Terminal::write(std::string_view text) const {
  if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size() || std::fflush(stream_) != 0) {
    refuse("cannot write to standard {}: {}", stream_ == stdout ? "output" : "error", errno_text());
  }
}

// Standard output must be a terminal too. Results that are piped, say to `tee`, would land in the middle of the line.
Progress::Progress(std::size_t case_count)
    : case_count_(case_count), is_enabled_(is_interactive(stdout) && is_interactive(stderr)) {}

void Progress::show(std::size_t index, std::string_view name) {
  if (!is_enabled_) return;
  winsize size{};
  const std::size_t width = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
  // A line that wraps cannot be erased. It is kept to ASCII, so that each byte takes one column.
  std::string line = formatted("[{}/{}] {}", index + 1, case_count_, name).substr(0, width - 1);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  std::fputs(formatted("\r\033[K{}", line).c_str(), stderr);
  is_showing_ = true;
}

void Progress::clear() {
  if (std::exchange(is_showing_, false)) std::fputs("\r\033[K", stderr);
}

std::string printable(std::string_view text) { return escape_unprintable(text, /*keeps_layout=*/true); }

std::string printable_name(std::string_view name) { return escape_unprintable(name, /*keeps_layout=*/false); }

std::string abridged(std::string_view text) {
  constexpr std::size_t kMaxLength = 4000;  // CUTLASS's names come near that.
  constexpr std::size_t kKeptLength = 300;
  return joined(split(text, '\n'), "\n", [](const std::string& line) {
    if (line.size() <= kMaxLength) return line;
    return formatted("{}[{} more bytes]{}", line.substr(0, kKeptLength), line.size() - 2 * kKeptLength,
                     line.substr(line.size() - kKeptLength));
  });
}

std::string shell_quoted(std::string_view word) {
  const auto is_safe = [](char c) {
    return is_identifier_part(c) || std::string_view("+,-./:=@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_safe)) return std::string(word);
  if (printable_name(word) != word) {  // Printing it with escapes would change the word.
    const auto escaped = [&](char c) {
      return is_safe(c) ? std::string(1, c) : formatted("\\{:03o}", static_cast<unsigned char>(c));
    };
    return formatted("$'{}'", joined(word, "", escaped));
  }
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace cubin::report
