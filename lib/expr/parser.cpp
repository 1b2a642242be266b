// Precedence climbing over Python's operator table.
#include "expr/parser.hpp"

#include <algorithm>

#include "expr/lexer.hpp"

namespace cubin::expr {
namespace {

using Kind = Syntax::Kind;

// Parentheses and prefixes make the parser recurse. Later passes recurse over the tree, so its height is limited too: a
// long chain of additions has no nesting, yet is as high as it is long.
constexpr int kMaxNesting = 200;
constexpr std::uint32_t kMaxHeight = 1000;

/// Precedence levels, from the loosest to the tightest.
enum class Level : std::uint8_t {
  conditional,
  disjunction,
  conjunction,
  inversion,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  term,
  sign,
  power,
};

Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

std::optional<Level> level_as_infix(std::string_view text) {
  if (text == "if") return Level::conditional;
  if (text == "or") return Level::disjunction;
  if (text == "and") return Level::conjunction;
  if (text == "<" || text == "<=" || text == ">" || text == ">=" || text == "==" || text == "!=")
    return Level::comparison;
  if (text == "|") return Level::bit_or;
  if (text == "^") return Level::bit_xor;
  if (text == "&") return Level::bit_and;
  if (text == "<<" || text == ">>") return Level::shift;
  if (text == "+" || text == "-") return Level::sum;
  if (text == "*" || text == "/" || text == "//" || text == "%") return Level::term;
  if (text == "**") return Level::power;
  return std::nullopt;
}

class Parser {
 public:
  Parser(std::string_view text, const Location& start) : start_(start), tokens_(tokenize(text, start)) {}

  Syntax parse_all() {
    Syntax syntax = parse(Level::conditional);
    if (peek().text == ",") expected("an operator (decimals take a point, and several values go in a JSON list)");
    if (peek().kind != Token::Kind::end) expected("an operator");
    return syntax;
  }

  Syntax parse_clauses() {
    Syntax clauses = node(Kind::generator, peek());
    add(clauses, parse_loop());
    add_clauses(clauses);
    if (peek().kind != Token::Kind::end) expected("`for` or `if`");
    return clauses;
  }

 private:
  /// Parses an expression whose operators all bind at least as tightly as `loosest`.
  Syntax parse(Level loosest) {
    Syntax left = parse_prefix(loosest);
    for (auto level = level_as_infix(peek().text); level && *level >= loosest; level = level_as_infix(peek().text)) {
      left = parse_infix(std::move(left), *level);
    }
    return left;
  }

  /// As `parse`, but limits the depth. Used wherever the grammar can recurse without bound.
  Syntax parse_nested(Level loosest) {
    if (++nesting_ > kMaxNesting) fail(peek(), formatted("this nests more than {} levels deep", kMaxNesting));
    Syntax nested = parse(loosest);
    --nesting_;
    return nested;
  }

  Syntax parse_prefix(Level loosest) {
    const std::string_view text = peek().text;
    const bool is_not = text == "not" && loosest <= Level::inversion;
    if (!is_not && text != "-" && text != "+" && text != "~") return parse_primary();
    Syntax unary = node(Kind::unary, take());
    add(unary, parse_nested(is_not ? Level::inversion : Level::sign));
    return unary;
  }

  Syntax parse_infix(Syntax left, Level level) {
    if (level == Level::comparison) return parse_comparison(std::move(left));
    Syntax result = node(level == Level::conditional ? Kind::conditional : Kind::binary, take());
    add(result, std::move(left));
    // The right side of ** may have a sign, and is itself a power: 2 ** -3 ** 2 is 2 ** (-(3 ** 2)).
    add(result, level == Level::power ? parse_nested(Level::sign) : parse(tighter(level)));
    if (level == Level::conditional) {
      expect("else");
      add(result, parse_nested(Level::conditional));
    }
    return result;
  }

  Syntax parse_comparison(Syntax first) {
    Syntax chain = node(Kind::comparison, peek());
    add(chain, std::move(first));
    while (level_as_infix(peek().text) == Level::comparison) {
      Syntax link = node(Kind::link, take());
      add(link, parse(tighter(Level::comparison)));
      add(chain, std::move(link));
    }
    return chain;
  }

  Syntax parse_primary() {
    if (peek().kind == Token::Kind::number) return node(Kind::number, take());
    if (accept("(")) {
      Syntax inner = parse_argument();
      expect(")");
      return inner;
    }
    if (peek().text == "[") fail(peek(), "there are no lists in an expression; a generator needs no brackets");
    Syntax named = node(Kind::name, take_name("a number, a name or `(`"));
    while (accept(".")) named.text += formatted(".{}", take_name("a name").text);
    if (accept("(")) {
      named.kind = Kind::call;
      parse_list(named, ")");
    } else if (accept("[")) {
      named.kind = Kind::index;
      parse_list(named, "]");
      if (peek().text == "[")
        fail(peek(), formatted("write all the indexes in one bracket, as in {}[r, c]", named.text));
    }
    return named;
  }

  void parse_list(Syntax& parent, std::string_view close) {
    while (!accept(close)) {
      add(parent, parse_argument());
      if (peek().text != close && !accept(",")) expected(formatted("`,` or `{}`", close));
    }
  }

  /// An expression, or a generator whose term it is.
  Syntax parse_argument() {
    Syntax element = parse_nested(Level::conditional);
    if (peek().text != "for") return element;
    Syntax generator = node(Kind::generator, peek());
    add(generator, std::move(element));
    add_clauses(generator);
    return generator;
  }

  void add_clauses(Syntax& generator) {
    while (peek().text == "for" || peek().text == "if") {
      add(generator, accept("for") ? parse_loop() : parse_filter());
      ++generator.height;  // Each clause runs inside the one before it.
    }
  }

  Syntax parse_loop() {
    Syntax loop = node(Kind::loop, take_name("the loop variable's name"));
    expect("in");
    const Token& range = peek();
    if (!accept("range")) expected("`range(...)`, which is all that a generator runs over");
    expect("(");
    parse_list(loop, ")");
    if (loop.children.empty() || loop.children.size() > 3) fail(range, "range takes one to three arguments");
    return loop;
  }

  Syntax parse_filter() {
    Syntax filter = node(Kind::filter, take());
    add(filter, parse_nested(Level::disjunction));
    return filter;
  }

  static Syntax node(Kind kind, const Token& token) {
    return {kind, token.offset, std::string(token.text), {}, token.value};
  }

  void add(Syntax& parent, Syntax child) const {
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.height > kMaxHeight) fail(peek(), formatted("this chains more than {} operations", kMaxHeight));
    parent.children.push_back(std::move(child));
  }

  [[nodiscard]] const Token& peek() const { return tokens_[next_]; }
  const Token& take() { return tokens_[next_++]; }

  const Token& take_name(std::string_view what) {
    if (peek().kind != Token::Kind::name) expected(what);
    return take();
  }

  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    take();
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) expected(formatted("`{}`", text));
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (peek().kind == Token::Kind::end) fail(peek(), formatted("expected {}, but the expression ends", what));
    fail(peek(), formatted("expected {}, found `{}`", what, peek().text));
  }

  [[noreturn]] void fail(const Token& token, std::string_view message) const {
    refuse_at(start_.advanced(token.offset), "{}", message);
  }

  const Location& start_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace

Syntax parse_syntax(std::string_view text, const Location& start) { return Parser(text, start).parse_all(); }

Syntax parse_clauses(std::string_view text, const Location& start) { return Parser(text, start).parse_clauses(); }

}  // namespace cubin::expr
