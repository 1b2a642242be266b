#include "ptx/body.hpp"

#include <charconv>

#include "ptx/declarations.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::ptx {
namespace {

class BodyParser {
 public:
  explicit BodyParser(const Function& function) : lexer_(function.body.value().text, function.body->line) {
    body_.scopes.emplace_back();
    for (const Variable& variable : function.results) declare(variable);
    for (const Variable& variable : function.parameters) declare(variable);
  }

  Body parse() {
    lexer_.expect("{");
    while (!lexer_.at_end()) {
      if (lexer_.accept("{")) {
        body_.scopes.push_back({scope_});
        scope_ = body_.scopes.size() - 1;
      } else if (lexer_.accept("}")) {
        scope_ = body_.scopes[scope_].parent;
      } else if (lexer_.peek().kind == TokenKind::directive) {
        parse_directive();
      } else if (!lexer_.accept(";")) {
        parse_label_or_instruction();
      }
    }
    return std::move(body_);
  }

 private:
  using Position = std::array<std::uint64_t, 3>;  // File, line, column.

  void declare(const Variable& variable) {
    Scope& scope = body_.scopes[scope_];
    (variable.family_size != 0 ? scope.families : scope.variables).insert_or_assign(variable.name, variable);
  }

  void parse_directive() {
    if (lexer_.accept(".loc")) return parse_location();
    if (lexer_.accept(".pragma")) return skip_statement(lexer_);
    const bool is_extern = lexer_.accept(".extern");
    std::vector<Variable> variables;
    parse_variables(lexer_, variables, is_extern);
    for (const Variable& variable : variables) declare(variable);
  }

  Position parse_position() { return {lexer_.expect_integer(), lexer_.expect_integer(), lexer_.expect_integer()}; }

  /// `inlined_at` names only the nearest caller, whose own `.loc` came earlier.
  void parse_location() {
    const Position position = parse_position();
    source_ = {position[0], position[1]};
    inlined_at_ = {};
    if (lexer_.accept(",")) {
      while (!lexer_.accept("inlined_at")) lexer_.take();
      const Position caller = parse_position();
      inlined_at_ =
          outermost_callers_[caller].line != 0 ? outermost_callers_[caller] : SourceLine{caller[0], caller[1]};
    }
    outermost_callers_[position] = inlined_at_;
  }

  void parse_label_or_instruction() {
    Statement statement;
    if (lexer_.accept("@")) {
      const bool is_negated = lexer_.accept("!");
      statement.guard = Operand{.name = lexer_.expect(TokenKind::word, "a predicate").text, .is_negated = is_negated};
    }
    const Token word = lexer_.expect(TokenKind::word, "an instruction");
    if (!statement.guard && lexer_.accept(":")) return parse_labelled(word.text);

    Token last = word;
    while (lexer_.peek().kind == TokenKind::directive) last = lexer_.take();
    statement.text = excerpt_between(word, last).text;
    statement.opcode = word.text.substr(0, word.text.find('.'));
    for (std::string_view rest = statement.text; rest.find('.') != std::string_view::npos;) {
      rest.remove_prefix(rest.find('.') + 1);
      statement.modifiers.push_back(trimmed(rest.substr(0, rest.find('.'))));
    }
    statement.operands = parse_operands(";", statement.opcode == "call", 0);
    statement.scope = scope_;
    statement.line = word.line;
    statement.source = source_;
    statement.inlined_at = inlined_at_;
    body_.statements.push_back(std::move(statement));
  }

  void parse_labelled(std::string_view label) {
    Scope& scope = body_.scopes[scope_];
    if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) return skip_statement(lexer_);
    if (!lexer_.accept(".branchtargets")) {
      scope.labels[label] = body_.statements.size();
      return;
    }
    do {
      scope.branch_tables[label].push_back(lexer_.expect(TokenKind::word, "a label").text);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  /// Parentheses make a list in a call, and group a constant elsewhere.
  std::vector<Operand> parse_operands(std::string_view close, bool in_call, int depth) {
    if (depth > 2) lexer_.expected("less nesting");
    std::vector<Operand> operands;
    while (!lexer_.accept(close)) {
      if (!operands.empty()) lexer_.expect(",");
      Operand operand = parse_operand(in_call, depth);
      if (lexer_.accept("|")) operand = {.kind = Operand::Kind::pair, .items = {operand, parse_operand(false, depth)}};
      operands.push_back(std::move(operand));
    }
    return operands;
  }

  Operand parse_operand(bool in_call, int depth) {
    if (lexer_.accept("{")) return {.kind = Operand::Kind::vector, .items = parse_operands("}", false, depth + 1)};
    if (in_call && lexer_.accept("("))
      return {.kind = Operand::Kind::list, .items = parse_operands(")", false, depth + 1)};
    if (!lexer_.accept("[")) return parse_value();
    Operand address = parse_value();
    address.kind = Operand::Kind::address;
    if (lexer_.accept(",")) {
      address.items = parse_operands("]", false, depth + 1);
    } else {
      lexer_.expect("]");
    }
    return address;
  }

  Operand parse_value() {
    const bool is_negated = lexer_.accept("!");
    if (!is_negated && (lexer_.peek().kind != TokenKind::word || lexer_.peek().text == "WARP_SZ")) {
      return {.kind = Operand::Kind::constant, .constant = parse_constant(lexer_)};
    }
    Operand operand{.name = lexer_.expect(TokenKind::word, "a name").text, .is_negated = is_negated};
    if (lexer_.peek().text == "+" || lexer_.peek().text == "-") operand.constant = parse_constant(lexer_);
    return operand;
  }

  Lexer lexer_;
  Body body_;
  std::size_t scope_ = 0;
  SourceLine source_;
  SourceLine inlined_at_;
  std::map<Position, SourceLine> outermost_callers_;
};

const Variable* find_in_families(const Scope& scope, std::string_view name) {
  for (std::size_t split = name.size(); split > 0 && is_digit(name[split - 1]);) {
    const auto family = scope.families.find(name.substr(0, --split));
    std::uint64_t number = ~std::uint64_t{0};
    std::from_chars(name.data() + split, name.data() + name.size(), number);
    if (family != scope.families.end() && number < family->second.family_size) return &family->second;
  }
  return nullptr;
}

/// The entry for a label in the innermost scope that has one.
template <typename Table>
const auto& find_label(const Body& body, const Statement& user, Table Scope::*table, std::string_view name) {
  for (std::size_t scope = user.scope;; scope = body.scopes[scope].parent) {
    const Table& entries = body.scopes[scope].*table;
    if (const auto found = entries.find(name); found != entries.end()) return found->second;
    if (scope == 0) refuse("line {}: there is no label `{}`", user.line, name);
  }
}

}  // namespace

const Variable* Body::find_variable(std::size_t scope, std::string_view name) const {
  for (;; scope = scopes[scope].parent) {
    if (const auto found = scopes[scope].variables.find(name); found != scopes[scope].variables.end())
      return &found->second;
    if (const Variable* const family = find_in_families(scopes[scope], name)) return family;
    if (scope == 0) return nullptr;
  }
}

std::vector<std::size_t> Body::targets_of(const Statement& statement) const {
  if (statement.opcode != "bra" && statement.opcode != "brx") return {};
  const std::string_view name = statement.operands.empty() ? "" : statement.operands.back().name;
  if (statement.opcode == "bra") return {find_label(*this, statement, &Scope::labels, name)};
  std::vector<std::size_t> targets;
  for (const std::string_view label : find_label(*this, statement, &Scope::branch_tables, name)) {
    targets.push_back(find_label(*this, statement, &Scope::labels, label));
  }
  return targets;
}

Body parse_body(const Function& function) { return BodyParser(function).parse(); }

}  // namespace cubin::ptx
