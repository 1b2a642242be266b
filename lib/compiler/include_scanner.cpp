#include "compiler/include_scanner.hpp"

#include <utility>

#include "support/text.hpp"

namespace cubin::compiler {
namespace {

/// How far a line is read on each side of a directive. No path is longer, and a string literal on one line may hold
/// thousands of directives.
constexpr std::size_t kReach = 4096;

/// Joins continued lines. A backslash and line break may stand anywhere, even inside a word.
std::string spliced(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    const std::size_t next = std::min(text.find_first_not_of(" \t\r", at + 1), text.size());
    const bool continues = next < text.size() && text[next] == '\n';
    result.append(text.substr(0, continues ? at : at + 1));
    text.remove_prefix(continues ? next + 1 : at + 1);
  }
  return result.append(text);
}

/// Skips spaces and block comments. Only a comment can take it past the end of the line.
void skip_blanks(std::string_view& text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
    const std::size_t close = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
    if (close == std::string_view::npos) return;
    text.remove_prefix(close + 2);
  }
}

std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const std::string_view word(text.begin(), std::find_if_not(text.begin(), text.end(), is_identifier_part));
  text.remove_prefix(word.size());
  skip_blanks(text);
  return word;
}

std::optional<Include> name_at(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return std::nullopt;
  const std::size_t end = text.substr(0, kReach).find_first_of(text.front() == '"' ? "\"\n" : ">\n", 1);
  if (end == std::string_view::npos || text[end] == '\n') return std::nullopt;
  return Include{std::string(text.substr(1, end - 1)), text.front() == '"'};
}

/// Whether `before` ends in a `//` comment, whose prose may well say "#include this".
bool ends_in_comment(std::string_view before) {
  before.remove_prefix(before.size() - std::min(before.size(), kReach));
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return line.find("//") != std::string_view::npos && line.find("*/") == std::string_view::npos;
}

}  // namespace

bool uses_date_or_time(std::string_view text) {
  const auto has = [&](std::string_view macro) { return find_in(text, macro, 0) != std::string_view::npos; };
  return has("__DATE__") || has("__TIME__") || has("__TIMESTAMP__");
}

Macro parse_macro(std::string_view text) {
  skip_blanks(text);
  text = text.substr(0, std::min(text.substr(0, kReach).find('\n'), kReach));
  Macro macro{std::string(text.begin(), std::find_if_not(text.begin(), text.end(), is_identifier_part)), {}, {}};
  text.remove_prefix(macro.name.size());
  if (const std::size_t close = text.find(')'); text.starts_with('(') && close != std::string_view::npos) {
    macro.inner = trimmed(text.substr(1, close - 1));
    text.remove_prefix(close + 1);
  }
  macro.header = name_at(trimmed(text));
  return macro;
}

std::optional<Include> expand(const Macro& use, const Macro& definition) {
  std::optional<Include> include = definition.header;
  if (!include || use.inner.has_value() != definition.inner.has_value()) return std::nullopt;
  if (!use.inner || !definition.inner || include->is_quoted) return include;
  if (!is_identifier(*definition.inner) || include->name.find_first_of("# ") != std::string::npos) return std::nullopt;
  std::string name;
  for (std::string_view rest = include->name; !rest.empty();) {
    const std::string_view word = take_word(rest);
    name += word == *definition.inner ? *use.inner : word;
    if (name.size() > kReach) return std::nullopt;
    if (!rest.empty()) name += std::exchange(rest, rest.substr(1)).front();
  }
  return Include{name, false};
}

Includes scan_includes(std::string_view raw_text) {
  const std::string whole = spliced(raw_text);
  const std::string_view text = whole;
  Includes includes;
  const auto add = [&](std::size_t start, std::string_view operand) {
    if (std::optional<Include> include = name_at(operand)) {
      includes.named.push_back(std::move(*include));
    } else if (!ends_in_comment(text.substr(0, start))) {
      includes.computed.push_back(parse_macro(operand));
    }
  };

  for (const std::string_view sign : {"#", "%:"}) {
    for (std::size_t at = 0; (at = text.find(sign, at)) != std::string_view::npos; ++at) {
      std::string_view rest = text.substr(at + sign.size());
      const std::string_view directive = take_word(rest);
      if (directive == "include" || directive == "include_next" || directive == "import" || directive == "embed")
        add(at, rest);
      if (directive == "define") includes.definitions.push_back(parse_macro(rest));
    }
  }
  for (std::size_t at = 0; (at = find_in(text, "__has_include", at)) != std::string_view::npos; ++at) {
    std::string_view rest = text.substr(at);
    take_word(rest);
    if (!rest.starts_with('(')) continue;  // As in `#ifdef __has_include`.
    rest.remove_prefix(1);
    skip_blanks(rest);
    add(at, rest);
  }
  return includes;
}

}  // namespace cubin::compiler
