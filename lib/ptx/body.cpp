#include "ptx/body.hpp"

#include <charconv>

#include "ptx/declarations.hpp"
#include "ptx/operands.hpp"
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
    for (const Variable& variable : function.results) body_.results.push_back(operand_named(variable.name, body_, 0));
    for (const Variable& variable : function.parameters)
      body_.parameters.push_back(operand_named(variable.name, body_, 0));
  }

  Body parse() {
    constexpr int kMaxDepth = 200;  // Each name is looked up in all the scopes around it.
    lexer_.expect("{");
    for (int depth = 0; !lexer_.at_end();) {
      if (lexer_.accept("{")) {
        if (++depth > kMaxDepth)
          unsupported("line {}: braces nest over {} deep, which is not supported", lexer_.peek().line, kMaxDepth);
        body_.scopes.push_back({scope_});
        scope_ = body_.scopes.size() - 1;
      } else if (lexer_.accept("}")) {
        --depth;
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

  void declare(Variable variable) {
    variable.scope = scope_;
    Scope& scope = body_.scopes[scope_];
    if (variable.space == Space::reg && variable.family_size != 0) {  // There may be millions.
      scope.families.insert_or_assign(variable.name, variable);
      return;
    }
    for (const Variable& member : members_of(variable, body_.names))
      scope.variables.insert_or_assign(member.name, member);
  }

  void parse_directive() {
    if (lexer_.accept(".loc")) return parse_location();
    if (lexer_.accept(".pragma") || lexer_.accept(".alias")) return skip_statement(lexer_);
    if (lexer_.accept(".target")) return skip_targets();
    const bool is_extern = parse_linkage(lexer_);
    if (lexer_.accept(".func")) return parse_prototype();
    for (const Variable& variable : parse_variables(lexer_, is_extern)) declare(variable);
  }

  void skip_targets() {
    do {
      lexer_.expect(TokenKind::word, "a target");
    } while (lexer_.accept(","));
  }

  void parse_prototype() {
    if (lexer_.accept(".attribute")) skip_group(lexer_, "(", ")");
    if (lexer_.peek().text == "(") skip_group(lexer_, "(", ")");
    body_.prototypes.push_back(lexer_.expect(TokenKind::word, "a function's name").text);
    skip_statement(lexer_);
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
      statement.guard = operand_named(lexer_.expect(TokenKind::word, "a predicate").text, body_, scope_);
      statement.guard->is_negated = is_negated;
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
    statement.operands = parse_operands(lexer_, body_, scope_, statement.opcode == "call");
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
    std::vector<std::string_view>& table = scope.branch_tables[label];
    do {
      std::vector<std::string_view> targets{lexer_.expect(TokenKind::word, "a label").text};
      if (lexer_.accept("<")) {
        targets = body_.names.add_family(targets.front(), expect_at_most(lexer_, UINT32_MAX));
        lexer_.expect(">");
      }
      table.insert(table.end(), targets.begin(), targets.end());
    } while (lexer_.accept(","));
    if (table.empty()) lexer_.expected("a label");
    lexer_.expect(";");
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
