#include "ptx/operands.hpp"

#include <algorithm>

#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::ptx {
namespace {

constexpr std::string_view kSelectors = "xyzwrgba";  // Two names for each of four elements.

bool is_special_vector(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames{"%tid",       "%ntid",       "%ctaid",         "%nctaid",
                                                   "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid"};
  return std::find(kNames.begin(), kNames.end(), name) != kNames.end();
}

/// In a family, %r01 is %r1.
std::string_view without_leading_zeros(std::string_view name, const Variable& variable, Names& names) {
  const std::string_view digits = name.substr(variable.name.size());
  if (digits.size() < 2 || digits.front() != '0') return name;
  return names.add(formatted("{}{}", variable.name, parse_unsigned(digits).value_or(0)));
}

/// `vector` is null for a special register, whose last element is 0.
Operand element_of(std::string_view name, const Variable* vector, std::size_t index, Body& body) {
  if (vector == nullptr && index == 3) return {.kind = Operand::Kind::constant};
  Operand operand{.name = body.names.add(formatted("{}.{}", name, kSelectors[index]))};
  if (vector == nullptr) return operand;
  const Variable element{.name = operand.name, .space = Space::reg, .type = vector->type, .scope = vector->scope};
  body.scopes[vector->scope].variables.emplace(element.name, element);
  return operand;
}

class OperandParser {
 public:
  OperandParser(Lexer& lexer, Body& body, std::size_t scope) : lexer_(lexer), body_(body), scope_(scope) {}

  std::vector<Operand> parse_list(std::string_view close, bool in_call, int depth) {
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

 private:
  Operand parse_operand(bool in_call, int depth) {
    if (lexer_.accept("{")) return {.kind = Operand::Kind::vector, .items = parse_list("}", false, depth + 1)};
    if (in_call && lexer_.accept("(")) return {.kind = Operand::Kind::list, .items = parse_list(")", false, depth + 1)};
    if (lexer_.accept("[")) return parse_address(depth);
    const Operand value = parse_value();
    return value.kind == Operand::Kind::name && lexer_.accept("[") ? parse_element(value.name) : value;
  }

  Operand parse_address(int depth) {
    Operand address = parse_scalar();
    address.kind = Operand::Kind::address;
    if (lexer_.accept(",")) {
      address.items = parse_list("]", false, depth + 1);
    } else {
      lexer_.expect("]");
    }
    lexer_.accept(".unified");  // Says only that the host has the variable at the same address.
    return address;
  }

  Operand parse_element(std::string_view array) {
    const Operand index = parse_scalar();
    lexer_.expect("]");
    Operand element{.kind = Operand::Kind::element, .name = array, .constant = index.constant};
    if (index.kind == Operand::Kind::name) element.items.push_back({.name = index.name});
    return element;
  }

  Operand parse_scalar() {
    Operand value = parse_value();
    if (value.kind != Operand::Kind::name && value.kind != Operand::Kind::constant) lexer_.expected("an address");
    return value;
  }

  Operand parse_value() {
    const std::string_view first = lexer_.peek().text;
    const bool has_prefix = (first == "!" || first == "-") && lexer_.peek_second().kind == TokenKind::word;
    if (has_prefix) lexer_.take();
    if (lexer_.peek().kind != TokenKind::word)
      return {.kind = Operand::Kind::constant, .constant = parse_constant(lexer_)};

    std::string_view name = lexer_.take().text;
    if (lexer_.peek().kind == TokenKind::directive)  // A selector after a space.
      name = body_.names.add(formatted("{}{}", name, lexer_.take().text));
    if (first == "-") return {.kind = Operand::Kind::minus, .name = name};
    Operand operand = operand_named(name, body_, scope_);
    operand.is_negated = has_prefix;
    operand.constant = parse_offset(lexer_);
    return operand;
  }

  Lexer& lexer_;
  Body& body_;
  std::size_t scope_;
};

}  // namespace

std::vector<Operand> parse_operands(Lexer& lexer, Body& body, std::size_t scope, bool in_call) {
  return OperandParser(lexer, body, scope).parse_list(";", in_call, 0);
}

Operand operand_named(std::string_view name, Body& body, std::size_t scope) {
  std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view selector = name.substr(stem.size());
  const Variable* const variable = body.find_variable(scope, stem);
  if (variable != nullptr) stem = without_leading_zeros(stem, *variable, body.names);
  const bool is_vector = variable == nullptr
                             ? is_special_vector(stem)
                             : variable->space == Space::reg && variable->count > 1 && variable->count <= 4;
  if (!is_vector) return {.name = selector.empty() ? stem : name};

  const std::size_t count = variable != nullptr ? variable->count : 4;
  if (!selector.empty()) {
    const std::size_t index = selector.size() == 2 ? kSelectors.find(selector[1]) : std::string_view::npos;
    const bool selects = index != std::string_view::npos && index % 4 < count;
    return selects ? element_of(stem, variable, index % 4, body) : Operand{.name = name};
  }
  Operand vector{.kind = Operand::Kind::vector};
  for (std::size_t index = 0; index < count; ++index) vector.items.push_back(element_of(stem, variable, index, body));
  return vector;
}

}  // namespace cubin::ptx
