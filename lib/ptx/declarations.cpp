#include "ptx/declarations.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace cubin::ptx {
namespace {

// No GPU has this much memory, and sums of sizes under it cannot overflow.
constexpr std::uint64_t kMaxElements = std::uint64_t{1} << 44;

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".reg") return Space::reg;
  if (directive == ".param") return Space::param;
  if (directive == ".local") return Space::local;
  if (directive == ".shared") return Space::shared;
  if (directive == ".const") return Space::constant;
  if (directive == ".global") return Space::global;
  return std::nullopt;
}

/// Everything before a variable's name: `.param .u64 .ptr .global .align 16`.
Variable parse_qualifiers(Lexer& lexer) {
  Variable variable;
  while (lexer.accept(".align")) variable.alignment = expect_at_most(lexer, kMaxElements);
  const std::optional<Space> space = space_named(lexer.peek().text);
  if (!space) lexer.expected("a state space such as `.param`");
  variable.space = *space;
  lexer.take();
  while (lexer.peek().kind == TokenKind::directive) {
    if (const auto type = find_type(lexer.peek().text.substr(1))) {
      variable.type = *type;
      lexer.take();
    } else if (lexer.accept(".align")) {
      const std::uint64_t alignment = expect_at_most(lexer, kMaxElements);
      if (!variable.is_pointer) variable.alignment = alignment;  // After `.ptr` it describes the pointee.
    } else if (lexer.accept(".ptr")) {
      variable.is_pointer = true;
      if (space_named(lexer.peek().text)) lexer.take();
    } else if (lexer.accept(".attribute")) {
      skip_group(lexer, "(", ")");
    } else if (lexer.peek().text == ".v2" || lexer.peek().text == ".v4" || lexer.peek().text == ".v8") {
      variable.count = static_cast<std::uint64_t>(lexer.take().text.back() - '0');
      variable.is_scalar = false;
    } else {
      lexer.expected("a type");
    }
  }
  if (variable.type.size == 0) lexer.expected("a type");
  variable.alignment = std::max(variable.alignment, variable.size());
  return variable;
}

/// Returns the number of items in its outermost list.
std::uint64_t parse_initializer(Lexer& lexer, Variable& variable) {
  const Token first = lexer.peek();
  Token last = first;
  std::uint64_t items = 1;
  for (std::int64_t depth = 0; depth > 0 || (lexer.peek().text != "," && lexer.peek().text != ";");) {
    last = lexer.take();
    if (last.text == "{" || last.text == "(") ++depth;
    if (last.text == "}" || last.text == ")") --depth;
    if (last.text == "," && depth == 1) ++items;
  }
  variable.initializer = excerpt_between(first, last);
  return items;
}

Variable parse_declarator(Lexer& lexer, Variable variable) {
  const Token name = lexer.expect(TokenKind::word, "a variable's name");
  variable.name = name.text;
  if (lexer.accept("<")) {
    variable.family_size = expect_at_most(lexer, kMaxElements / variable.count);
    lexer.expect(">");
    return variable;
  }
  bool is_unsized = false;
  while (lexer.accept("[")) {
    variable.is_scalar = false;
    const std::uint64_t size = lexer.peek().text == "]" ? 0 : expect_at_most(lexer, kMaxElements / variable.count);
    is_unsized |= size == 0;
    variable.count *= std::max<std::uint64_t>(size, 1);
    lexer.expect("]");
  }
  const std::uint64_t rows = lexer.accept("=") ? parse_initializer(lexer, variable) : 0;
  if (!is_unsized) return variable;
  if (rows > kMaxElements / variable.count) refuse("line {}: {} is too large", name.line, name.text);
  variable.count *= rows;
  return variable;
}

}  // namespace

bool starts_variables(std::string_view directive) { return space_named(directive) || directive == ".align"; }

std::vector<Variable> parse_variables(Lexer& lexer, bool is_extern) {
  Variable common = parse_qualifiers(lexer);
  common.is_extern = is_extern;
  std::vector<Variable> variables;
  do {
    variables.push_back(parse_declarator(lexer, common));
  } while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

std::vector<Variable> members_of(const Variable& variable, Names& names) {
  if (variable.family_size == 0) return {variable};
  std::vector<Variable> members;
  for (const std::string_view name : names.add_family(variable.name, variable.family_size)) {
    Variable& member = members.emplace_back(variable);
    member.name = name;
    member.family_size = 0;
  }
  return members;
}

bool parse_linkage(Lexer& lexer) {
  for (bool is_extern = false;;) {
    if (lexer.accept(".extern")) {
      is_extern = true;
    } else if (!lexer.accept(".visible") && !lexer.accept(".weak") && !lexer.accept(".common")) {
      return is_extern;
    }
  }
}

Variable parse_parameter(Lexer& lexer) { return parse_declarator(lexer, parse_qualifiers(lexer)); }

Excerpt excerpt_between(const Token& first, const Token& last) {
  return {{first.text.data(), last.text.data() + last.text.size()}, first.line};
}

std::uint64_t expect_at_most(Lexer& lexer, std::uint64_t limit) {
  const std::uint32_t line = lexer.peek().line;
  const std::uint64_t value = lexer.expect_integer();
  if (value > limit) refuse("line {}: {} is too large here", line, value);
  return value;
}

void skip_group(Lexer& lexer, std::string_view open, std::string_view close) {
  lexer.expect(open);
  for (std::size_t depth = 1; depth != 0;) {
    const std::string_view text = lexer.take().text;
    if (text == open) ++depth;
    if (text == close) --depth;
  }
}

void skip_statement(Lexer& lexer) {
  while (!lexer.accept(";")) lexer.take();
}

}  // namespace cubin::ptx
