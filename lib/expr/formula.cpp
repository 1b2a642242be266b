#include "expr/formula.hpp"

#include <algorithm>
#include <span>

#include "expr/lexer.hpp"

namespace cubin::expr {
namespace {

void collect_free_names(const Syntax& syntax, std::vector<std::string>& bound, std::vector<std::string>& free) {
  if (syntax.kind == Syntax::Kind::name && std::find(bound.begin(), bound.end(), syntax.text) == bound.end()) {
    free.push_back(syntax.text);
  }
  if (syntax.kind != Syntax::Kind::generator) {
    for (const Syntax& child : syntax.children) collect_free_names(child, bound, free);
    return;
  }
  const std::size_t outer_count = bound.size();
  for (const Syntax& clause : std::span(syntax.children).subspan(1)) {
    collect_free_names(clause, bound, free);
    if (clause.kind == Syntax::Kind::loop) bound.push_back(clause.text);
  }
  collect_free_names(syntax.children.front(), bound, free);
  bound.resize(outer_count);
}

template <typename Visit>
void visit_all(const Syntax& syntax, const Visit& visit) {
  visit(syntax);
  for (const Syntax& child : syntax.children) visit_all(child, visit);
}

}  // namespace

Formula Formula::parse(std::string text, Location where) {
  Location start = where.advanced(1);
  Syntax syntax = parse_syntax(text, start);
  return Formula({std::move(text), std::move(where), std::move(start), std::move(syntax)});
}

Formula Formula::literal(const numeric::Number& value, Location where) {
  Location start = where;
  return Formula({numeric::text_of(value), std::move(where), std::move(start), Syntax{.value = value}});
}

Formula Formula::part_of(std::string text, const Location& where, Syntax syntax) {
  return Formula({std::move(text), where, where.advanced(1), std::move(syntax)});
}

std::vector<std::string> Formula::free_names() const {
  std::vector<std::string> bound;
  std::vector<std::string> free;
  collect_free_names(syntax(), bound, free);
  return free;
}

std::vector<std::string> Formula::indexed_names() const {
  std::vector<std::string> names;
  visit_all(syntax(), [&](const Syntax& part) {
    if (part.kind == Syntax::Kind::index) names.push_back(part.text);
  });
  return names;
}

bool Formula::is_arithmetic() const {
  bool is_plain = true;
  visit_all(syntax(), [&](const Syntax& part) {
    is_plain &= part.kind != Syntax::Kind::index && part.kind != Syntax::Kind::generator &&
                (part.kind != Syntax::Kind::call || part.text != "address");
  });
  return is_plain;
}

bool is_reserved(std::string_view name) {
  return is_keyword(name) || name == "i" || axis_named(name) || name == "final" || name == "device";
}

}  // namespace cubin::expr
