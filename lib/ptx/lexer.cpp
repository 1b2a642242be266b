#include "ptx/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::ptx {
namespace {

constexpr bool is_name_part(char c) { return is_identifier_part(c) || c == '$'; }

constexpr bool is_operator_of_two(char first, char second) {
  if (second == '=') return first == '<' || first == '>' || first == '=' || first == '!';
  return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

std::size_t end_of_name(std::string_view text, std::size_t from) {
  while (from < text.size() && is_name_part(text[from])) ++from;
  return from;
}

}  // namespace

Lexer::Lexer(std::string_view text, std::uint32_t first_line) : rest_(text), line_(first_line) { scan(); }

Token Lexer::peek_second() const { return Lexer(rest_, line_).peek(); }

Token Lexer::take() {
  if (at_end()) expected("more");
  const Token token = next_;
  scan();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  scan();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected(formatted("`{}`", text));
}

Token Lexer::expect(TokenKind kind, std::string_view what) {
  if (next_.kind != kind) expected(what);
  return take();
}

std::uint64_t Lexer::expect_integer() {
  if (accept("WARP_SZ")) return 32;
  std::string_view digits = next_.text;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (base == 8 && digits.size() > 2 && is_letter(digits[1])) {
    const char prefix = static_cast<char>(digits[1] | 0x20);
    if (prefix != 'x' && prefix != 'b') expected("an integer");
    base = prefix == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  const std::optional<std::uint64_t> value = parse_unsigned(digits, base);
  if (!value) expected("an integer");
  scan();
  return *value;
}

Excerpt Lexer::take_block() {
  const Token open = next_;
  if (open.text != "{") expected("`{`");
  for (std::size_t depth = 1; depth != 0;) {
    skip_plain_text();
    scan();
    if (at_end()) expected("`}`");
    if (next_.text == "{") ++depth;
    if (next_.text == "}") --depth;
  }
  const std::string_view text(open.text.data(), rest_.data());
  scan();
  return {text, open.line};
}

/// Stops at a brace, or at what may start a comment or a string, since those can hide one.
void Lexer::skip_plain_text() {
  // Compilers turn a loop of fixed length without an early exit into vector instructions.
  constexpr std::size_t kStride = 32;
  const auto stops = [](char c) { return (c == '{') | (c == '}') | (c == '/') | (c == '"') | (c == '#'); };
  for (; rest_.size() >= kStride; rest_.remove_prefix(kStride)) {
    std::uint8_t stop_count = 0;
    std::uint8_t line_count = 0;
    for (std::size_t at = 0; at < kStride; ++at) {
      stop_count += stops(rest_[at]);
      line_count += rest_[at] == '\n';
    }
    if (stop_count != 0) break;
    line_ += line_count;
  }
  for (; !rest_.empty() && stops(rest_.front()) == 0; rest_.remove_prefix(1)) line_ += rest_.front() == '\n';
}

void Lexer::skip_line() {
  for (const std::uint32_t line = next_.line; !at_end() && next_.line == line;) scan();
}

void Lexer::expected(std::string_view what) const {
  if (at_end()) refuse("line {}: truncated: the PTX ends in the middle of a declaration", next_.line);
  refuse("line {}: expected {}, found `{}`", next_.line, what, next_.text.substr(0, 40));
}

void Lexer::scan() {
  end_of_taken_ = rest_.data();
  skip_space_and_comments();
  if (rest_.empty()) {
    next_ = {TokenKind::end, rest_, line_};
    return;
  }
  const char first = rest_.front();
  const char second = rest_.size() > 1 ? rest_[1] : ' ';
  TokenKind kind = TokenKind::symbol;
  std::size_t length = is_operator_of_two(first, second) ? 2 : 1;
  if (is_digit(first) || (first == '.' && is_digit(second))) {
    kind = TokenKind::number;
    length = length_of_number();
  } else if (is_name_part(first) || (first == '%' && is_name_part(second))) {
    length = length_of_word();
    kind = rest_.substr(0, length) == "WARP_SZ" ? TokenKind::number : TokenKind::word;
  } else if (first == '.') {
    kind = TokenKind::directive;
    length = length_of_directive();
  } else if (first == '"') {
    kind = TokenKind::string;
    length = length_of_string();
  }
  next_ = {kind, rest_.substr(0, length), line_};
  rest_.remove_prefix(length);
}

void Lexer::skip_space_and_comments() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_.starts_with("//") || rest_.starts_with('#')) {  // `#` lines are left by a preprocessor.
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      const std::size_t close = rest_.find("*/", 2);
      if (close == std::string_view::npos) refuse("line {}: truncated: this comment never ends", line_);
      length = close + 2;
    } else if (!is_space(rest_.front())) {
      return;
    }
    line_ += static_cast<std::uint32_t>(std::count(rest_.begin(), rest_.begin() + length, '\n'));
    rest_.remove_prefix(length);
  }
}

std::size_t Lexer::length_of_word() const {
  std::size_t length = end_of_name(rest_, 1);
  for (;;) {
    const std::string_view after = rest_.substr(length);
    if (!after.starts_with('.') && !after.starts_with("::")) return length;
    length = end_of_name(rest_, length + (after.front() == '.' ? 1 : 2));
  }
}

std::size_t Lexer::length_of_directive() const {
  std::size_t length = end_of_name(rest_, 1);
  while (rest_.substr(length).starts_with("::")) length = end_of_name(rest_, length + 2);
  return length;
}

std::size_t Lexer::length_of_number() const {
  const bool is_decimal = rest_.size() < 2 || !is_letter(rest_[1]) || (rest_[1] | 0x20) == 'e';
  std::size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char c = rest_[length];
    const bool is_exponent_sign = is_decimal && (c == '+' || c == '-') && (rest_[length - 1] | 0x20) == 'e';
    if (!is_identifier_part(c) && c != '.' && !is_exponent_sign) break;
  }
  return length;
}

std::size_t Lexer::length_of_string() const {
  const std::size_t close = rest_.find_first_of("\"\n", 1);
  if (close == std::string_view::npos || rest_[close] != '"') refuse("line {}: this string never ends", line_);
  return close + 1;
}

}  // namespace cubin::ptx
