#include "image/signature.hpp"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>

#include "image/demangled_size.hpp"
#include "numeric/type_names.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

int nesting_change(char c) {
  if (c == '(' || c == '<' || c == '[') return 1;
  return c == ')' || c == '>' || c == ']' ? -1 : 0;
}

/// Where the bracket opens that the last character closes.
std::size_t start_of_last_group(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += nesting_change(text[at]);
    if (depth == 0) return at;
  }
  return std::string_view::npos;
}

/// "(float*, Pair<int, int>)" gives two types.
std::vector<std::string> split_parameters(std::string_view list) {
  list = trimmed(list.substr(1, list.size() - 2));
  std::vector<std::string> types;
  if (list.empty() || list == "void") return types;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) depth += nesting_change(list[at]);
    if (at < list.size() && (list[at] != ',' || depth != 0)) continue;
    types.emplace_back(trimmed(list.substr(start, at - start)));
    start = at + 1;
  }
  return types;
}

std::string adopt(char* allocated) {
  const std::unique_ptr<char, decltype(&std::free)> owner(allocated, &std::free);
  return allocated != nullptr ? allocated : "";
}

bool is_pointer_type(std::string_view type) {
  const std::string plain = canonical(type);
  const bool points_to_array_or_function = plain.find("(*)") != std::string::npos && !plain.ends_with('>');
  return plain.ends_with('*') || plain.ends_with('&') || points_to_array_or_function;
}

void classify(const std::string& type, Parameter& parameter) {
  parameter.declared_type = type;
  if (parameter.kind == ParameterKind::pointer && !is_pointer_type(type)) parameter.kind = ParameterKind::unknown;
  if (is_pointer_type(type)) {
    parameter.kind = ParameterKind::pointer;
    return;
  }
  // Only built-in types and the toolkit's own count: a user's struct may well be called `half` or `f32`.
  const std::string_view first_word = std::string_view(type).substr(0, type.find(' '));
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"bool", "char", "signed", "unsigned", "short", "int", "long", "float", "double"});
  if (!type.starts_with("__") && std::find(kKeywords.begin(), kKeywords.end(), first_word) == kKeywords.end()) return;
  if (const std::optional<numeric::NamedType> scalar = numeric::parse_type(type)) {
    parameter.kind = is_float(scalar->element) ? ParameterKind::floating : ParameterKind::integer;
    if (is_float(scalar->element)) parameter.float_type = scalar->element;
  }
}

bool is_too_large_to_print(std::string_view symbol) {
  constexpr double kMostParts = 1e6;
  // Each reference back ends in an underscore or is `Dp`, and can at most double the name. Most have too few to matter.
  const auto references = std::count_if(symbol.begin(), symbol.end(), [](char c) { return c == '_' || c == 'D'; });
  return references > 10 && demangled_size(symbol) > kMostParts;
}

}  // namespace

std::string canonical(std::string_view text) {
  std::string result;
  std::string words;  // Consecutive ones, such as "unsigned long long".
  const auto flush_words = [&] {
    const std::optional<numeric::NamedType> type = numeric::parse_type(words);
    result += type && words == lowercase(words) ? name_of(*type) : words;
    words.clear();
  };
  while (!text.empty()) {
    const auto length =
        static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_identifier_part) - text.begin());
    std::string_view token = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(token.size());
    if (token == "std" && text.starts_with("::")) {
      text.remove_prefix(2);
    } else if (length == 0 && !is_space(token.front())) {
      flush_words();
      result += token;
    } else if (length != 0 && token != "const" && token != "restrict" && token != "__restrict__") {
      if (is_digit(token.front())) token = token.substr(0, token.find_first_of("uUlL"));
      words += formatted("{}{}", words.empty() ? "" : " ", token);
    }
  }
  flush_words();
  return result;
}

std::string as_declared(std::string name) {
  for (const std::string_view start : {"(anonymous namespace)", "_INTERNAL_"}) {
    for (std::size_t at = 0; (at = name.find(start, at)) != std::string::npos;) {
      const std::size_t end = name.find("::", at);
      const bool is_scope = end != std::string::npos && (at == 0 || !is_identifier_part(name[at - 1]));
      if (is_scope) name.erase(at, end + 2 - at);
      if (!is_scope) ++at;
    }
  }
  return name;
}

std::string abbreviated(std::string name) {
  constexpr std::size_t kMaxLength = 160;
  for (int kept = 3; kept >= 0 && name.size() > kMaxLength; --kept) {
    std::string shorter;
    int depth = 0;
    for (const char c : name) {
      if (c == '>') --depth;
      if (depth <= kept) shorter += c;
      if (c == '<' && ++depth == kept + 1) shorter += "...";
    }
    name = std::move(shorter);
  }
  return name;
}

std::string_view without_template_arguments(std::string_view name) {
  return name.ends_with('>') ? name.substr(0, start_of_last_group(name)) : name;
}

std::vector<std::string> template_arguments(std::string_view name) {
  const std::size_t stem = without_template_arguments(name).size();
  return stem < name.size() ? split_parameters(name.substr(stem)) : std::vector<std::string>();
}

std::string Signature::text() const { return parameters ? formatted("{}({})", name, joined(*parameters, ", ")) : name; }

Signature demangle(const std::string& symbol) {
  constexpr std::size_t kMaxLength = 20000;  // The demangler recurses without a limit.
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxLength || is_too_large_to_print(symbol) ||
      demangler.partialDemangle(symbol.c_str())) {
    return {symbol, std::nullopt};
  }
  if (!demangler.isFunction()) return {adopt(demangler.finishDemangle(nullptr, nullptr)), std::nullopt};
  return {adopt(demangler.getFunctionName(nullptr, nullptr)),
          split_parameters(adopt(demangler.getFunctionParameters(nullptr, nullptr)))};
}

Signature parse_signature(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with("void ")) text = trimmed(text.substr(4));
  const std::size_t open = text.ends_with(')') ? start_of_last_group(text) : std::string_view::npos;
  if (open == std::string_view::npos) return {std::string(text), std::nullopt};
  return {std::string(trimmed(text.substr(0, open))), split_parameters(text.substr(open))};
}

void add_mangled_types(Kernel& kernel) {
  const Signature signature = demangle(kernel.symbol);
  if (!signature.parameters || signature.parameters->size() != kernel.parameters.size()) return;
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    classify((*signature.parameters)[index], kernel.parameters[index]);
  }
}

void add_types_from(const Kernel& same_kernel, Kernel& kernel) {
  kernel.texture_reads = same_kernel.texture_reads;
  if (same_kernel.parameters.size() != kernel.parameters.size()) return;
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter& other = same_kernel.parameters[index];
    Parameter& parameter = kernel.parameters[index];
    if (parameter.kind != ParameterKind::unknown || parameter.size != other.size) continue;
    parameter = {parameter.offset, parameter.size, other.kind, other.float_type, other.declared_type};
  }
}

}  // namespace cubin::image
