#include "names/names.hpp"

#include <algorithm>

#include "numeric/type_names.hpp"
#include "support/format.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace cubin::names {
namespace {

int nesting_change(char c) {
  if (c == '(' || c == '<' || c == '[') return 1;
  return c == ')' || c == '>' || c == ']' ? -1 : 0;
}

/// The position of the bracket that matches the last character. Angle brackets do not count inside parentheses, where
/// they may be operators.
std::size_t start_of_last_group(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text.back() != ')' || text[at] == '(' || text[at] == ')') depth += nesting_change(text[at]);
    if (depth == 0) return at;
  }
  return std::string_view::npos;
}

/// A template's symbol includes its return type, which may be as long as `std::enable_if<...>::type`.
std::string_view without_return_type(std::string_view name) {
  if (name.starts_with("void ")) return trimmed(name.substr(4));
  int depth = 0;
  for (std::size_t at = name.size(); name.ends_with('>') && at-- > 1;) {
    depth += nesting_change(name[at]);
    const bool starts_name = is_identifier_part(name[at]) || name[at] == '(';
    if (depth != 0 || !starts_name || name[at - 1] != ' ') continue;
    if (!trimmed(name.substr(0, at)).ends_with("::")) return name.substr(at);
  }
  return name;
}

/// Removes spaces, and the suffixes that a demangler gives to numbers, as in `128u`.
std::string without_spaces(std::string_view name) {
  std::string text;
  bool is_in_number = false;
  char previous = ' ';
  for (const char c : name) {
    is_in_number = is_identifier_part(c) && (is_identifier_part(previous) ? is_in_number : is_digit(c));
    if (!is_space(c) && (!is_in_number || is_digit(c))) text += c;
    previous = c;
  }
  return text;
}

/// How well a name matches, best first.
enum class Match : std::uint8_t {
  exact,
  same_types,       ///< Tells `k<long>` from `k<long long>`, and `k(const int*)` from `k(int*)`.
  other_spellings,  ///< Of types, as canonical() accepts them.
  without_template_arguments,
  without_namespace,
  wildcard,
  none,
};

Match match(const Signature& wanted, const Signature& actual) {
  if (wanted.text() == actual.text()) return Match::exact;
  if (without_spaces(wanted.text()) == without_spaces(wanted.parameters ? actual.text() : actual.name))
    return Match::same_types;
  if (wanted.parameters && actual.parameters &&
      canonical(joined(*wanted.parameters, ",")) != canonical(joined(*actual.parameters, ","))) {
    return Match::none;
  }
  const std::string name = canonical(as_declared(wanted.name));
  const std::string full = canonical(as_declared(actual.name));
  const std::string_view stem = without_template_arguments(full);
  if (name == full) return Match::other_spellings;
  if (name == stem) return Match::without_template_arguments;
  return full.ends_with("::" + name) || stem.ends_with("::" + name) ? Match::without_namespace : Match::none;
}

bool matches_either_spelling(const std::string& pattern, const std::string& text) {
  return matches_glob(pattern, text) || matches_glob(canonical(pattern), canonical(text));
}

/// A pattern too may leave out namespaces, template arguments and parameters.
bool fits_pattern(const Signature& pattern, const std::string& symbol, const Signature& actual) {
  if (pattern.name.starts_with("_Z")) return matches_glob(pattern.name, symbol);
  if (pattern.parameters && actual.parameters &&
      !matches_either_spelling(joined(*pattern.parameters, ", "), joined(*actual.parameters, ", ")))
    return false;
  const std::string stem(without_template_arguments(actual.name));
  for (std::size_t start = 0;; start += 2) {
    if (matches_either_spelling(pattern.name, actual.name.substr(start)) ||
        matches_either_spelling(pattern.name, stem.substr(start)))
      return true;
    start = stem.find("::", start);
    if (start == std::string::npos) return false;
  }
}

/// The star in `k<2 * 8>` multiplies, and must not find `k<218>`.
bool may_have_wildcard(std::string name) {
  std::erase_if(name, is_space);
  for (std::size_t at = 0; (at = name.find('*', at)) != std::string::npos; ++at) {
    if (at == 0 || at + 1 == name.size() || !is_digit(name[at - 1]) || !is_digit(name[at + 1])) return true;
  }
  return false;
}

}  // namespace

std::string Signature::text() const { return parameters ? formatted("{}({})", name, joined(*parameters, ", ")) : name; }

Signature parse_signature(std::string_view text) {
  text = trimmed(text);
  const std::size_t open = text.ends_with(')') ? start_of_last_group(text) : std::string_view::npos;
  Signature signature{std::string(without_return_type(trimmed(text.substr(0, open)))), std::nullopt};
  if (open != std::string_view::npos) signature.parameters = split_list(text.substr(open));
  return signature;
}

std::vector<std::string> split_list(std::string_view list) {
  list = trimmed(list.substr(1, list.size() - 2));
  std::vector<std::string> items;
  if (list.empty() || list == "void") return items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) depth += nesting_change(list[at]);
    if (at < list.size() && (list[at] != ',' || depth != 0)) continue;
    items.emplace_back(trimmed(list.substr(start, at - start)));
    start = at + 1;
  }
  return items;
}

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

std::string_view without_template_arguments(std::string_view name) {
  return name.ends_with('>') ? name.substr(0, start_of_last_group(name)) : name;
}

bool is_pattern(std::string_view wanted) {
  if (wanted.substr(0, wanted.find_first_of("<(")).find('*') != std::string_view::npos) return true;
  std::string text(wanted);
  std::erase_if(text, is_space);
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  return has("<*") || has(",*") || has(":*") || has("(*,") || text.ends_with("(*)") || text.ends_with('*');
}

bool may_mean(std::string_view wanted, const Signature& actual) {
  return match(parse_signature(wanted), actual) != Match::none;
}

std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols, std::string_view wanted,
                                      Demangler demangle) {
  const auto same = std::find(symbols.begin(), symbols.end(), wanted);
  if (same != symbols.end()) return {static_cast<std::size_t>(same - symbols.begin())};

  const Signature signature = parse_signature(wanted);
  // In a parameter list, a star after a type makes a pointer.
  const bool has_wildcard = may_have_wildcard(signature.name) || is_pattern(wanted);
  std::vector<std::size_t> found;
  Match best = Match::wildcard;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const std::string symbol(symbols[index]);
    const Signature actual = demangle(symbol);
    Match quality = match(signature, actual);
    if (quality == Match::none && has_wildcard && fits_pattern(signature, symbol, actual)) quality = Match::wildcard;
    if (quality > best) continue;
    if (quality < best) found.clear();
    best = quality;
    found.push_back(index);
  }
  return found;
}

}  // namespace cubin::names
