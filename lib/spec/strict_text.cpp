#include "spec/strict_text.hpp"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

constexpr std::string_view kLittleEndianMark = "\xff\xfe";
constexpr std::string_view kBigEndianMark = "\xfe\xff";

std::string to_utf8(std::string_view raw) {
  const bool has_mark = raw.starts_with(kLittleEndianMark) || raw.starts_with(kBigEndianMark);
  // JSON starts with an ASCII character, so UTF-16 without a mark has a zero in its first two bytes.
  if (!has_mark && (raw.size() < 2 || (raw[0] == '\0') == (raw[1] == '\0')))
    return std::string(without_byte_order_mark(raw));

  std::string marked(has_mark ? "" : raw[0] == '\0' ? kBigEndianMark : kLittleEndianMark);
  marked += raw;
  std::string converted;
  if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(marked.data(), marked.size()), converted)) {
    refuse("the file starts like UTF-16, but is not valid UTF-16; save it as UTF-8");
  }
  return converted;
}

/// The position after the string that opens at `quote`.
std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// The position after the comment that starts at `start`; `start` itself if none does. npos if it never ends.
std::size_t end_of_comment(std::string_view text, std::size_t start) {
  if (text.substr(start, 2) == "//") return std::min(text.find_first_of("\r\n", start), text.size());
  if (text.substr(start, 2) != "/*") return start;
  const std::size_t close = text.find("*/", start + 2);
  return close == std::string_view::npos ? close : close + 2;
}

/// One space for each character, however many bytes it has.
void append_blanked(std::string& result, std::string_view comment) {
  for (const char c : comment) {
    if (!is_utf8_continuation(c)) result += c == '\n' || c == '\r' ? c : ' ';
  }
}

}  // namespace

std::string to_strict_json(ByteView file) {
  const std::string source = to_utf8(as_text(file));
  const std::string_view text = source;
  std::string result;
  std::size_t last_token = 0;  // Where in `result` the last character that means something is.
  bool follows_value = false;  // Whether a value stands before that one.
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t end = end_of_comment(text, at); end != at) {
      if (end == std::string_view::npos) return result.append(text.substr(at));  // For the parser to stumble on.
      append_blanked(result, text.substr(at, end - at));
      at = end;
      continue;
    }
    const char c = text[at];
    const std::size_t end = c == '"' ? end_of_string(text, at) : at + 1;
    if (!is_space(c)) {
      const char previous = result.empty() ? '[' : result[last_token];
      if ((c == ']' || c == '}') && previous == ',' && follows_value) result[last_token] = ' ';
      follows_value = previous != '[' && previous != '{' && previous != ',';
      last_token = result.size();
    }
    result += text.substr(at, end - at);
    at = end;
  }
  return result;
}

}  // namespace cubin::spec
