#include "json/hand_written.hpp"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin {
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

/// The position after the comment at `start`. Returns `start` if there is no comment, and npos if it is never closed.
std::size_t end_of_comment(std::string_view text, std::size_t start) {
  if (text.substr(start, 2) == "//") return std::min(text.find_first_of("\r\n", start), text.size());
  if (text.substr(start, 2) != "/*") return start;
  const std::size_t close = text.find("*/", start + 2);
  return close == std::string_view::npos ? close : close + 2;
}

/// Appends a space for each character, not each byte, so that columns stay right. Keeps line ends.
void append_blanked(std::string& result, std::string_view comment) {
  for (const char c : comment) {
    if (!is_utf8_continuation(c)) result += c == '\n' || c == '\r' ? c : ' ';
  }
}

constexpr std::string_view kDoubleQuotes = "strings and keys take double quotes";
constexpr std::string_view kStraightQuotes = "this is a curly quote; strings and keys take straight ones";
constexpr std::string_view kNoSpecials = R"(JSON has no NaN, Infinity or None; write "nan", "inf" or null)";
constexpr std::string_view kPlainSpace = "this is a non-breaking space; type a plain one";

/// Advice for a bad token, by its first characters. The single bytes above 0x7f are Windows-1252.
constexpr auto kTokenAdvice = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"'", kDoubleQuotes},
    {"\u2018", kStraightQuotes},
    {"\u201c", kStraightQuotes},
    {"\u201d", kStraightQuotes},
    {"\u201e", kStraightQuotes},
    {"\x93", kStraightQuotes},
    {"\u00a0", kPlainSpace},
    {"\xa0", kPlainSpace},
    {"NaN", kNoSpecials},
    {"None", kNoSpecials},
    {"Infinity", kNoSpecials},
    {"-Infinity", kNoSpecials},
    {"True", "write true, in lower case"},
    {"False", "write false, in lower case"},
    {"#", "comments start with //"},
    {"/*", "this comment is never closed"},
    {"```", "this is Markdown; remove the lines of backticks"},
    {".", "a number starts with a digit, as in 0.5"},
});

}  // namespace

std::string to_strict_json(ByteView file) {
  const std::string source = to_utf8(as_text(file));
  const std::string_view text = source;
  std::string result;
  std::size_t last_token = 0;  // The position in `result` of the last token.
  bool follows_value = false;  // Whether a value comes before that token.
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t end = end_of_comment(text, at); end != at) {
      if (end == std::string_view::npos) return result.append(text.substr(at));  // The parser will report it.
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

std::string explain_syntax_error(std::string_view message, std::string_view text, std::size_t offset) {
  const std::string_view token = text.substr(offset);
  for (const auto& [start, advice] : kTokenAdvice) {
    if (token.starts_with(start)) return std::string(advice);
  }
  const auto is_digit_before = [&](std::size_t distance) {
    return offset >= distance && is_digit(text[offset - distance]);
  };
  if (!token.empty() && is_digit(token.front()) && is_digit_before(2) && text[offset - 1] == ',')
    return "decimals take a point, numbers have no thousands separator, and several values go in [ ]";
  if (!token.empty() && is_letter(token.front()) && is_digit_before(1))
    return R"(a number has no suffix, and a hexadecimal one goes in quotes, as in "0x20")";
  if (message.find("ill-formed UTF-8") != std::string_view::npos)
    return "this string is not UTF-8; save the file as UTF-8";

  const std::size_t dash = message.find(" - ");
  message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
  message = message.substr(0, message.find("; last read"));
  std::string_view advice;
  if (message == "invalid literal") advice = "; keys, names and expressions go in double quotes";
  if (message.ends_with("after backslash") || message.ends_with("4 hex digits")) advice = "; write paths with /";
  const bool expects_close = message.ends_with("expected '}'") || message.ends_with("expected ']'");
  if (expects_close && message.find("end of input") == std::string_view::npos)
    advice = "; is a comma missing before it?";
  return formatted("{}{}", message, advice);
}

}  // namespace cubin
