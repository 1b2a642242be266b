// String helpers. Unlike those of <cctype>, none depends on the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubin {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_identifier_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

constexpr bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::all_of(text.begin(), text.end(), is_identifier_part);
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::string_view without_byte_order_mark(std::string_view utf8) {
  return utf8.substr(utf8.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

constexpr std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

/// Like string_view::find, but faster on long text, where find stops at every copy of the first byte.
inline std::size_t find_in(std::string_view text, std::string_view wanted, std::size_t from) {
  if (text.empty()) return std::string_view::npos;  // Its data may be null.
  const void* const found = ::memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found != nullptr ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data())
                          : std::string_view::npos;
}

/// The whole text as an unsigned number.
inline std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// The same in C's notation: hexadecimal after 0x, and octal after 0.
inline std::optional<std::uint64_t> parse_c_integer(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return parse_unsigned(text.substr(2), 16);
  return parse_unsigned(text, text.starts_with('0') ? 8 : 10);
}

/// The pieces between separators, empty ones too.
inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces(1);
  for (const char c : text) {
    if (c == separator) {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  return pieces;
}

/// The runs of letters, digits and underscores.
inline std::vector<std::string> words_in(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !is_identifier_part(c); }, ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

inline std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace cubin
