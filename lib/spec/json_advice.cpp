#include "spec/json_advice.hpp"

#include <array>

#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

constexpr std::string_view kDoubleQuotes = "strings and keys take double quotes";
constexpr std::string_view kStraightQuotes = "this is a curly quote; strings and keys take straight ones";
constexpr std::string_view kNoSpecials = R"(JSON has no NaN, Infinity or None; write "nan", "inf" or null)";
constexpr std::string_view kPlainSpace = "this is a non-breaking space; type a plain one";

/// By how the token starts. The single bytes are Windows-1252's.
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

}  // namespace cubin::spec
