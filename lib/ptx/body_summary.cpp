#include "ptx/body_summary.hpp"

#include <algorithm>
#include <span>

#include "ptx/declarations.hpp"
#include "support/text.hpp"

namespace cubin::ptx {
namespace {

/// The last use of the directive that is not joined to an opcode, or null.
const char* last_possible_declaration(std::string_view body, std::string_view directive) {
  const char* last = nullptr;
  for (std::size_t at = 1; (at = find_in(body, directive, at)) != std::string_view::npos; ++at) {
    if (!is_identifier_part(body[at - 1])) last = &body[at];
  }
  return last;
}

}  // namespace

bool may_declare(const Excerpt& body, std::string_view directive) {
  return last_possible_declaration(body.text, directive) != nullptr;
}

std::vector<Variable> shared_variables_in(const Excerpt& body) {
  std::vector<Variable> variables;
  const char* const last = last_possible_declaration(body.text, ".shared");  // They come early, so few tokens are read.
  if (last == nullptr) return variables;
  Lexer lexer(body.text, body.line);
  for (TokenKind previous = TokenKind::symbol; lexer.peek().text.data() <= last;) {
    // After a word, `.shared` is an instruction's modifier that was written with a space.
    if (lexer.peek().text != ".shared" || previous == TokenKind::word || previous == TokenKind::directive) {
      previous = lexer.take().kind;
      continue;
    }
    for (Variable& variable : parse_variables(lexer, false)) {
      variable.count *= std::max<std::uint64_t>(variable.family_size, 1);
      variables.push_back(variable);
    }
  }
  return variables;
}

std::vector<std::string_view> opcodes_in(const Excerpt& body, std::string_view start) {
  const std::string_view text = body.text;
  std::vector<std::string_view> opcodes;
  for (std::size_t at = 0; (at = find_in(text, start, at)) != std::string_view::npos; ++at) {
    if (at != 0 && is_identifier_part(text[at - 1])) continue;
    const auto* const end =
        std::find_if(&text[at], text.end(), [](char c) { return c != '.' && !is_identifier_part(c); });
    opcodes.emplace_back(&text[at], end);
  }
  return opcodes;
}

std::vector<std::string_view> names_in(const Excerpt& body) {
  std::vector<std::string_view> names;
  for (Lexer lexer(body.text, body.line); !lexer.at_end();) {
    const Token token = lexer.take();
    if (token.kind == TokenKind::word && !token.text.starts_with('%') &&
        token.text.find('.') == std::string_view::npos) {
      names.push_back(token.text);
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::unordered_set<std::string_view> words_reachable(const Module& module, std::string_view kernel) {
  std::unordered_set<std::string_view> words;
  std::unordered_set<std::string_view> defined;
  std::vector<const Function*> unread;
  for (const Function& function : module.functions) {
    if (!function.body || (function.is_kernel && function.name != kernel)) continue;
    defined.insert(function.name);
    unread.push_back(&function);
  }
  // A call through a pointer, or of a name that has no body and so may be an alias, can reach any function.
  const auto is_undefined_callee = [&](const Function& function) {
    return !function.is_kernel && !defined.contains(function.name) && words.contains(function.name);
  };
  for (bool may_call_any = false;;) {
    const auto reached = std::partition(unread.begin(), unread.end(), [&](const Function* function) {
      return !function->is_kernel && !may_call_any && !words.contains(function->name);
    });
    if (reached == unread.end()) return words;
    for (const Function* function : std::span(reached, unread.end())) {
      for (Lexer lexer(function->body->text, function->body->line); !lexer.at_end();) {
        const Token token = lexer.take();
        if (token.kind == TokenKind::word) words.insert(token.text);
        may_call_any |= token.text == ".callprototype" || token.text == ".calltargets";
      }
    }
    unread.erase(reached, unread.end());
    may_call_any |= std::any_of(module.functions.begin(), module.functions.end(), is_undefined_callee);
  }
}

}  // namespace cubin::ptx
