#include "expr/lexer.hpp"

#include <array>
#include <charconv>

#include "support/text.hpp"

namespace cubin::expr {
namespace {

using numeric::Integer;
using numeric::Number;

// Longer symbols come first, so that the first match is the longest.
constexpr auto kSymbols =
    std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%",
                                     "&",  "|",  "^",  "~",  "<",  ">",  "(",  ")",  "[", "]", ",", "."});

/// Habits from C and characters pasted from documents, each with advice for the error message.
constexpr auto kMisspellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"&&", "write `and`"},
    {"||", "write `or`"},
    {"?", "write `a if condition else b`"},
    {"${", "a variable needs no ${...} in an expression; write its name"},
    {"!", "write `not`"},
    {"=", "write `==` to compare"},
    {"\u00a0", "it is a non-breaking space; type a plain one"},
    {"\u2212", "type a plain `-`"},
    {"\u2013", "type a plain `-`"},
    {"\u00d7", "write `*`"},
    {":", "there are no slices; use a generator, as in sum(x[k] for k in range(n))"},
});

unsigned base_of(std::string_view literal) {
  if (literal.size() < 2 || literal[0] != '0') return 10;
  switch (literal[1] | 0x20) {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 10;
  }
}

/// Includes any letters that follow, so that `1.0f` is one bad number and not a number and a name.
std::size_t length_of_number(std::string_view text) {
  const bool is_decimal = base_of(text) == 10;
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool is_exponent_sign = is_decimal && (c == '+' || c == '-') && (text[length - 1] | 0x20) == 'e';
    if (!is_identifier_part(c) && c != '.' && !is_exponent_sign) break;
  }
  return length;
}

Number value_of_number(std::string_view literal) {
  std::string digits(literal);
  std::erase(digits, '_');
  const unsigned base = base_of(digits);
  if (const std::optional<Integer> integer =
          Integer::parse(std::string_view(digits).substr(base == 10 ? 0 : 2), base)) {
    if (base == 10 && digits[0] == '0' && !integer->is_zero())
      refuse("`{}` may not start with 0; octal is 0o17", literal);
    return *integer;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (end != digits.data() + digits.size()) refuse("`{}` is not a number; numbers take no suffix", literal);
  if (error != std::errc()) refuse("`{}` is out of a double's range", literal);
  return value;
}

Token scan(std::string_view rest) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    const std::string_view literal = rest.substr(0, length_of_number(rest));
    return {Token::Kind::number, literal, 0, value_of_number(literal)};
  }
  if (is_identifier_part(rest[0])) {
    const std::string_view word(rest.begin(), std::find_if_not(rest.begin(), rest.end(), is_identifier_part));
    if (word == "True" || word == "False") return {Token::Kind::number, word, 0, Integer(word == "True")};
    return {is_keyword(word) ? Token::Kind::keyword : Token::Kind::name, word};
  }
  const auto* const symbol =
      std::find_if(kSymbols.begin(), kSymbols.end(), [&](std::string_view known) { return rest.starts_with(known); });
  const std::size_t length = symbol != kSymbols.end() ? symbol->size() : 0;
  for (const auto& [mistake, advice] : kMisspellings) {
    if (mistake.size() > length && rest.starts_with(mistake))
      refuse("`{}` is not in the language; {}", mistake, advice);
  }
  if (length != 0) return {Token::Kind::symbol, rest.substr(0, length)};
  if (static_cast<unsigned char>(rest[0]) > '~') refuse("expressions are ASCII, and this character is not");
  refuse("`{}` is not in the language", rest[0]);
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, const Location& start) {
  std::vector<Token> tokens;
  std::size_t offset = 0;
  for (;;) {
    while (offset < text.size() && is_space(text[offset])) ++offset;
    try {
      tokens.push_back(offset < text.size() ? scan(text.substr(offset)) : Token{});
    } catch (const Error& error) {
      refuse_at(start.advanced(offset), "{}", error.what());
    }
    tokens.back().offset = static_cast<std::uint32_t>(offset);
    if (tokens.back().kind == Token::Kind::end) return tokens;
    offset += tokens.back().text.size();
  }
}

bool is_keyword(std::string_view name) {
  constexpr auto kKeywords =
      std::to_array<std::string_view>({"and", "else", "False", "for", "if", "in", "not", "or", "True"});
  return std::find(kKeywords.begin(), kKeywords.end(), name) != kKeywords.end();
}

std::optional<unsigned> axis_named(std::string_view name) {
  if (name.size() != 2 || name[0] != 'i' || name[1] < '0' || name[1] > '7') return std::nullopt;
  return static_cast<unsigned>(name[1] - '0');
}

}  // namespace cubin::expr
