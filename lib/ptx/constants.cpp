#include "ptx/constants.hpp"

#include <bit>
#include <charconv>

#include "support/error.hpp"

namespace cubin::ptx {
namespace {

using Kind = Constant::Kind;

constexpr int kMaxNesting = 200;

/// Takes the next token if it is a float literal: 0f3F800000, 0d3FF0000000000000 or 1.0.
std::optional<Constant> accept_float(Lexer& lexer) {
  const std::string_view text = lexer.peek().text;
  if (lexer.peek().kind != TokenKind::number) return std::nullopt;
  const char marker = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : ' ';
  const char* const end = text.data() + text.size();
  Constant constant{marker == 'f' ? Kind::f32 : Kind::f64};
  if (marker == 'f' || marker == 'd') {
    if (std::from_chars(text.data() + 2, end, constant.bits, 16).ptr != end) lexer.expected("a number");
  } else if (marker != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    if (std::from_chars(text.data(), end, value).ptr != end) lexer.expected("a number");
    constant.bits = std::bit_cast<std::uint64_t>(value);
  } else {
    return std::nullopt;
  }
  lexer.take();
  return constant;
}

/// 0 if the symbol is not an operator. `<` and `>` stand for the shifts, which are two tokens each.
int precedence_of(std::string_view symbol) {
  constexpr std::array<std::string_view, 6> kLevels{"|", "^", "&", "<>", "+-", "*/"};
  for (std::size_t level = 0; symbol.size() == 1 && level < kLevels.size(); ++level) {
    if (kLevels[level].find(symbol) != std::string_view::npos) return static_cast<int>(level) + 1;
  }
  return 0;
}

std::uint64_t combine(char operation, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  switch (operation) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return static_cast<std::uint64_t>(signed_a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return static_cast<std::uint64_t>(__int128_t{signed_a} / static_cast<std::int64_t>(b));
  }
}

Constant parse_expression(Lexer& lexer, int loosest, int depth);

Constant parse_term(Lexer& lexer, int depth) {
  if (depth > kMaxNesting) lexer.expected("less nesting");
  if (const std::optional<Constant> real = accept_float(lexer)) return *real;
  if (lexer.accept("WARP_SZ")) return {Kind::integer, 32};
  if (lexer.accept("+")) return parse_term(lexer, depth + 1);
  if (lexer.accept("~")) return {Kind::integer, ~parse_term(lexer, depth + 1).bits};
  if (lexer.accept("-")) {
    const Constant term = parse_term(lexer, depth + 1);
    if (term.kind == Kind::integer) return {term.kind, 0 - term.bits};
    return {term.kind, term.bits ^ std::uint64_t{1} << (term.kind == Kind::f32 ? 31 : 63)};
  }
  if (!lexer.accept("(")) return {Kind::integer, lexer.expect_integer()};
  const Constant inner = parse_expression(lexer, 1, depth + 1);
  lexer.expect(")");
  return inner;
}

Constant parse_expression(Lexer& lexer, int loosest, int depth) {
  Constant left = parse_term(lexer, depth);
  for (int level = 0; (level = precedence_of(lexer.peek().text)) >= loosest;) {
    const Token operation = lexer.take();
    if (operation.text == "<" || operation.text == ">") lexer.expect(operation.text);
    const Constant right = parse_expression(lexer, level + 1, depth + 1);
    if (left.kind != Kind::integer || right.kind != Kind::integer)
      unsupported("line {}: arithmetic on float constants is not supported", operation.line);
    if (operation.text == "/" && right.bits == 0) refuse("line {}: division by zero", operation.line);
    left.bits = combine(operation.text[0], left.bits, right.bits);
  }
  return left;
}

/// `symbol`, `generic(symbol)` or a constant, perhaps with an offset.
InitialValue parse_address_or_constant(Lexer& lexer) {
  if (lexer.peek().kind != TokenKind::word) return {parse_constant(lexer)};
  InitialValue value{{}, lexer.take().text};
  if (value.symbol == "generic" && lexer.accept("(")) {
    value.symbol = lexer.expect(TokenKind::word, "a variable").text;
    lexer.expect(")");
  }
  if (lexer.peek().text == "+" || lexer.peek().text == "-") value.constant = parse_constant(lexer);
  return value;
}

}  // namespace

std::uint64_t Constant::bits_as(const Type& type) const {
  if (type.kind == Type::Kind::predicate) return bits != 0 ? ~std::uint64_t{0} : 0;
  if (kind == Kind::f64 && type.size == 4)
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  if (type.kind != Type::Kind::floating || type.size < 4) return bits;
  if (kind == Kind::f32 && type.size == 8)
    return std::bit_cast<std::uint64_t>(double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))});
  if (kind == Kind::integer && bits != 0) refuse("an integer cannot be an operand of type .{}", type.name);
  return bits;
}

Constant parse_constant(Lexer& lexer) { return parse_expression(lexer, 1, 0); }

std::vector<InitialValue> parse_initial_values(const Variable& variable) {
  Lexer lexer(variable.initializer.text, variable.initializer.line);
  std::vector<InitialValue> values;
  int lists = 0;
  while (!lexer.at_end()) {
    if (lexer.peek().text == "{") ++lists;
    if (lexer.accept("{") || lexer.accept("}") || lexer.accept(",")) continue;
    InitialValue value = parse_address_or_constant(lexer);
    if (lexer.accept("(")) {
      const std::uint64_t mask = value.constant.bits;
      value = parse_address_or_constant(lexer);
      value.mask = mask;
      lexer.expect(")");
    }
    values.push_back(value);
  }
  if (values.size() > variable.count)
    refuse("line {}: {} has too many initial values", variable.initializer.line, variable.name);
  if (lists > 1 && values.size() != variable.count) {
    unsupported("line {}: nested initial values that leave elements out are not supported", variable.initializer.line);
  }
  return values;
}

}  // namespace cubin::ptx
