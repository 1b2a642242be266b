// Where the ISA's text and ptxas disagree, this follows ptxas, whose results are what a GPU runs.
#include "ptx/constants.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>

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
    const std::from_chars_result parsed = std::from_chars(text.data(), end, value);
    if (parsed.ptr != end || parsed.ec != std::errc()) lexer.expected("a number");
    constant.bits = std::bit_cast<std::uint64_t>(value);
  } else {
    return std::nullopt;
  }
  lexer.take();
  return constant;
}

/// A literal is signed, unless it ends in U or is too large for that.
Constant parse_integer(Lexer& lexer) {
  const bool has_suffix = lexer.peek().text.ends_with('U');
  const std::uint64_t value = lexer.expect_integer();
  return {has_suffix || value > std::numeric_limits<std::int64_t>::max() ? Kind::u64 : Kind::s64, value};
}

Constant from_truth(bool truth) { return {Kind::s64, truth ? 1U : 0U}; }

Constant from_double(double value) { return {Kind::f64, std::bit_cast<std::uint64_t>(value)}; }

/// 0 if the token is not a binary operator.
int precedence_of(const Token& token) {
  static constexpr auto kLevels = std::to_array<std::pair<std::string_view, int>>({
      {"||", 1},
      {"&&", 2},
      {"|", 3},
      {"^", 4},
      {"&", 5},
      {"==", 6},
      {"!=", 6},
      {"<", 7},
      {">", 7},
      {"<=", 7},
      {">=", 7},
      {"<<", 8},
      {">>", 8},
      {"+", 9},
      {"-", 9},
      {"*", 10},
      {"/", 10},
      {"%", 10},
  });
  const auto* const found =
      std::find_if(kLevels.begin(), kLevels.end(), [&](const auto& level) { return level.first == token.text; });
  return found != kLevels.end() ? found->second : 0;
}

/// The bits of an operand that must be an integer.
std::uint64_t integer_for(const Token& operation, const Constant& operand) {
  if (!operand.is_integer()) refuse("line {}: `{}` needs an integer here", operation.line, operation.text);
  return operand.bits;
}

/// ptxas takes a 0f literal in parentheses, but computes with its bits as if they were a double's.
double double_for(const Token& operation, const Constant& operand) {
  if (operand.kind == Kind::f32) unsupported("line {}: arithmetic on 0f literals is not supported", operation.line);
  if (operand.is_integer()) refuse("line {}: `{}` mixes an integer and a float", operation.line, operation.text);
  return std::bit_cast<double>(operand.bits);
}

/// Empty if the operation is not a comparison.
template <typename T>
std::optional<Constant> compare(std::string_view operation, T a, T b) {
  if (operation == "==") return from_truth(a == b);
  if (operation == "!=") return from_truth(a != b);
  if (operation == "<") return from_truth(a < b);
  if (operation == ">") return from_truth(a > b);
  if (operation == "<=") return from_truth(a <= b);
  if (operation == ">=") return from_truth(a >= b);
  return std::nullopt;
}

Constant combine_doubles(const Token& operation, double a, double b) {
  const std::string_view symbol = operation.text;
  if (const std::optional<Constant> truth = compare(symbol, a, b)) return *truth;
  if (symbol == "+") return from_double(a + b);
  if (symbol == "-") return from_double(a - b);
  if (symbol == "*") return from_double(a * b);
  if (symbol != "/") refuse("line {}: `{}` needs integers", operation.line, symbol);
  if (b == 0) refuse("line {}: division by zero", operation.line);
  return from_double(a / b);
}

/// As in C, an operation is unsigned if either operand is. Unlike in C, a remainder always is.
Constant combine_integers(const Token& operation, const Constant& left, const Constant& right) {
  const std::string_view symbol = operation.text;
  const Kind kind = left.kind == Kind::s64 ? right.kind : Kind::u64;
  const std::uint64_t a = left.bits;
  const std::uint64_t b = right.bits;
  // With 128 bits, one type holds the values of both kinds, and no quotient overflows.
  const auto widened = [](std::uint64_t bits, Kind as) {
    return as == Kind::s64 ? __int128_t{static_cast<std::int64_t>(bits)} : __int128_t{bits};
  };
  if (const std::optional<Constant> truth = compare(symbol, widened(a, kind), widened(b, kind))) return *truth;
  if (symbol == "||") return from_truth(a != 0 || b != 0);
  if (symbol == "&&") return from_truth(a != 0 && b != 0);
  if (symbol == "<<") return {left.kind, a << b % 64};
  if (symbol == ">>") return {left.kind, static_cast<std::uint64_t>(widened(a, left.kind) >> b % 64)};
  if (symbol == "|") return {kind, a | b};
  if (symbol == "^") return {kind, a ^ b};
  if (symbol == "&") return {kind, a & b};
  if (symbol == "+") return {kind, a + b};
  if (symbol == "-") return {kind, a - b};
  if (symbol == "*") return {kind, a * b};
  if (b == 0) refuse("line {}: division by zero", operation.line);
  if (symbol == "%") return {Kind::u64, a % b};
  return {kind, static_cast<std::uint64_t>(widened(a, kind) / widened(b, kind))};
}

Constant parse_conditional(Lexer& lexer, int depth);

Constant parse_term(Lexer& lexer, int depth) {
  if (depth > kMaxNesting) lexer.expected("less nesting");
  if (const std::optional<Constant> real = accept_float(lexer)) return *real;
  const Token first = lexer.peek();
  if (lexer.accept("+")) return parse_term(lexer, depth + 1);
  if (lexer.accept("~")) return {Kind::u64, ~integer_for(first, parse_term(lexer, depth + 1))};
  if (lexer.accept("!")) return from_truth(integer_for(first, parse_term(lexer, depth + 1)) == 0);
  if (lexer.accept("-")) {
    const Constant term = parse_term(lexer, depth + 1);
    return term.is_integer() ? Constant{term.kind, 0 - term.bits} : from_double(-double_for(first, term));
  }
  if (!lexer.accept("(")) return parse_integer(lexer);
  if (const Token type = lexer.peek(); lexer.accept(".s64") || lexer.accept(".u64")) {
    lexer.expect(")");
    return {type.text == ".s64" ? Kind::s64 : Kind::u64, integer_for(type, parse_term(lexer, depth + 1))};
  }
  const Constant inner = parse_conditional(lexer, depth + 1);
  lexer.expect(")");
  return inner;
}

Constant parse_binary(Lexer& lexer, int loosest, int depth) {
  Constant left = parse_term(lexer, depth);
  for (int level = 0; (level = precedence_of(lexer.peek())) >= loosest;) {
    const Token operation = lexer.take();
    const Constant right = parse_binary(lexer, level + 1, depth + 1);
    left = left.is_integer() && right.is_integer()
               ? combine_integers(operation, left, right)
               : combine_doubles(operation, double_for(operation, left), double_for(operation, right));
  }
  return left;
}

/// Unlike in C, the side that is chosen keeps its own signedness.
Constant parse_conditional(Lexer& lexer, int depth) {
  const Constant condition = parse_binary(lexer, 1, depth);
  const Token operation = lexer.peek();
  if (!lexer.accept("?")) return condition;
  const Constant if_true = parse_conditional(lexer, depth + 1);
  lexer.expect(":");
  const Constant if_false = parse_conditional(lexer, depth + 1);
  return integer_for(operation, condition) != 0 ? if_true : if_false;
}

/// `symbol`, `generic(symbol)` or a constant, perhaps with an offset.
InitialValue parse_address_or_constant(Lexer& lexer) {
  if (lexer.peek().kind != TokenKind::word) return {parse_constant(lexer)};
  InitialValue value{{}, lexer.take().text};
  if (value.symbol == "generic" && lexer.accept("(")) {
    value.symbol = lexer.expect(TokenKind::word, "a variable").text;
    lexer.expect(")");
  }
  value.constant = parse_offset(lexer);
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
  if (is_integer() && bits != 0) refuse("an integer cannot be an operand of type .{}", type.name);
  return bits;
}

Constant parse_constant(Lexer& lexer) { return parse_conditional(lexer, 0); }

Constant parse_offset(Lexer& lexer) {
  return lexer.peek().text == "+" || lexer.peek().text == "-" ? parse_constant(lexer) : Constant();
}

std::vector<InitialValue> parse_initial_values(const Variable& variable) {
  Lexer lexer(variable.initializer.text, variable.initializer.line);
  std::vector<InitialValue> values;
  while (!lexer.at_end()) {
    // The ISA fills up a row that is too short, but ptxas goes straight on with the next row's values.
    if (lexer.accept("{") || lexer.accept("}") || lexer.accept(",")) continue;
    InitialValue value = parse_address_or_constant(lexer);
    if (lexer.accept("(")) {
      const std::uint64_t mask = value.constant.bits;
      value = parse_address_or_constant(lexer);
      value.mask = mask;
      lexer.expect(")");
    }
    // Here, unlike in an operand, a 0f literal is not converted for a wider type.
    if (value.constant.kind != Kind::f32) value.constant.bits = value.constant.bits_as(variable.type);
    values.push_back(value);
  }
  if (values.size() > variable.count)
    refuse("line {}: {} has too many initial values", variable.initializer.line, variable.name);
  return values;
}

}  // namespace cubin::ptx
