// Finds hints about a kernel's parameters in its source or PTX, beyond what the compiled code records.
#include <map>

#include "image/signature.hpp"
#include "numeric/type_names.hpp"
#include "ptx/body_summary.hpp"
#include "ptx/lexer.hpp"
#include "ptx/parser.hpp"
#include "starter/roles.hpp"
#include "support/text.hpp"

namespace cubin::starter {
namespace {

std::string without_comments(std::string_view source) {
  std::string text;
  while (!source.empty()) {
    const std::string_view closer = source.starts_with("//") ? "\n" : "*/";
    if (source.starts_with("//") || source.starts_with("/*")) {
      const std::size_t end = source.find(closer, 2);
      source.remove_prefix(end == std::string_view::npos ? source.size() : end + closer.size());
      text += ' ';
    } else {
      text += is_space(source.front()) ? ' ' : source.front();
      source.remove_prefix(1);
    }
  }
  return text;
}

DeclaredParameter split_declaration(std::string_view text) {
  text = trimmed(text.substr(0, text.find('=')));
  const std::size_t bracket = text.find('[');
  const std::string_view pointer_mark = bracket != std::string_view::npos ? "*" : "";
  text = trimmed(text.substr(0, bracket));
  const auto length =
      static_cast<std::size_t>(std::find_if_not(text.rbegin(), text.rend(), is_identifier_part) - text.rbegin());
  const std::string_view name = text.substr(text.size() - length);
  if (length == text.size() || numeric::parse_type(text) || name.starts_with("__")) return {std::string(text), ""};
  return {std::string(trimmed(text.substr(0, text.size() - length))).append(pointer_mark), std::string(name)};
}

/// From the bracket that `text` starts with, to the one that closes it.
std::string_view bracketed(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    if (depth == 0) return text.substr(0, at + 1);
  }
  return "";
}

/// Finds pointer parameters by the usual compiled pattern: ld.param into a register, then cvta.to.global of it.
std::vector<bool> find_addresses(const ptx::Function& kernel) {
  std::vector<bool> addresses(kernel.parameters.size());
  std::map<std::string_view, std::size_t> origins;  // The parameter that each name or register holds.
  for (std::size_t index = 0; index < addresses.size(); ++index) origins[kernel.parameters[index].name] = index;

  for (ptx::Lexer lexer(kernel.body->text); !lexer.at_end();) {
    const std::string_view opcode = lexer.take().text;
    const bool converts = opcode.starts_with("cvta.to.global");
    if (!converts && !opcode.starts_with("ld.param")) continue;
    const std::string_view destination = lexer.take().text;
    lexer.accept(",");
    lexer.accept("[");
    const auto origin = origins.find(lexer.take().text);
    if (origin == origins.end()) continue;
    if (converts) addresses[origin->second] = true;
    origins[destination] = origin->second;
  }
  if (std::find(addresses.begin(), addresses.end(), true) == addresses.end()) addresses.clear();
  return addresses;
}

}  // namespace

std::vector<DeclaredParameter> parameters_in_source(std::string_view source, std::string_view name, std::size_t count) {
  const std::string plain = without_comments(source);
  const std::string_view text = plain;
  for (std::size_t start = 0; (start = text.find("__global__", start)) != std::string_view::npos; ++start) {
    const std::string_view head = text.substr(start, text.find_first_of("{;", start) - start);
    for (std::size_t at = 0; (at = head.find(name, at + 1)) != std::string_view::npos;) {
      const std::string_view rest = trimmed(head.substr(at + name.size()));
      if (is_identifier_part(head[at - 1]) || !rest.starts_with('(')) continue;
      const auto texts = image::parse_signature("f" + std::string(bracketed(rest))).parameters;
      if (!texts || texts->size() != count) continue;
      std::vector<DeclaredParameter> parameters;
      for (const std::string& parameter : *texts) parameters.push_back(split_declaration(parameter));
      return parameters;
    }
  }
  return {};
}

PtxUsage usage_in_ptx(std::string_view ptx, std::string_view symbol) {
  const ptx::Module module = ptx::parse_module(ptx);
  PtxUsage usage;
  for (const ptx::Function& function : module.functions) {
    if (function.name != symbol || !function.body) continue;
    usage.addresses = find_addresses(function);
    const std::vector<std::string_view> names = ptx::names_in(*function.body);
    for (const ptx::Variable& variable : module.variables) {
      if (!std::binary_search(names.begin(), names.end(), variable.name)) continue;
      usage.uses_dynamic_shared |= variable.space == ptx::Space::shared && variable.size() == 0;
      if (variable.space == ptx::Space::constant && variable.initializer.text.empty())
        usage.constants.emplace_back(variable.name);
    }
  }
  return usage;
}

}  // namespace cubin::starter
