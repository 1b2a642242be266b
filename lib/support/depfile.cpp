#include "support/depfile.hpp"

#include <glob.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin {
namespace {

/// Make expands wildcards, and keeps the name if nothing matches. `*` and `?` match themselves, but `[1]` does not.
bool matches_other_files(const std::string& path) {
  if (path.find_first_of("[\\") == std::string::npos) return false;
  glob_t matches{};
  const bool has_any = ::glob(path.c_str(), GLOB_NOSORT, nullptr, &matches) == 0;
  const bool has_itself = has_any && std::ranges::count(std::span(matches.gl_pathv, matches.gl_pathc), path) != 0;
  ::globfree(&matches);
  return has_any && !has_itself;
}

/// What Make would make of the name, if no escape prevents that.
std::string_view misreading_of(const std::string& path) {
  if (path.find(';') != std::string::npos) return "run what follows `;`";
  if (path.find_first_of("|\t\n\v\f\r") != std::string::npos) return "end it at `|`, a tab or a line break";
  if (path.ends_with(')')) return "take it for a member of an archive";
  if (path.starts_with('~')) return "take `~` for a home directory";
  const auto is_escape = [](char c, char next) { return c == '\\' && !is_identifier_part(next); };
  if (path.ends_with('\\') || std::ranges::adjacent_find(path, is_escape) != path.end())
    return "take the backslash for an escape";
  if (path.ends_with(' ') || path.ends_with('&')) return "drop its last character";
  return matches_other_files(path) ? "take it for a pattern that matches other files" : "";
}

std::string escaped(const std::string& path, bool is_target) {
  if (const std::string_view misreading = misreading_of(path); !misreading.empty())
    refuse("{}: a depfile cannot name this path, because Make would {}", path, misreading);
  const std::size_t after_operator = path.find_first_not_of("!+?:");
  const bool starts_like_assignment = after_operator != std::string::npos && path[after_operator] == '=';
  std::string text = starts_like_assignment && !is_target ? "./" : "";  // Or else `$^ =a` would be one.
  for (const char c : path) {
    if (c == ' ' || c == '#' || c == ':' || (is_target && c == '%')) text += '\\';
    if (c == '$') text += '$';
    text += is_target && c == '=' ? "$(strip =)" : std::string(1, c);
  }
  return text;
}

bool may_seem_an_assignment(const std::string& path) {
  return path.find('=') != std::string::npos || path == "define" || path == "undefine";
}

}  // namespace

// Make reads `a: b=c` as an assignment, and `a: b!=c` runs c. It does neither if another word comes first, and Ninja
// knows no escape for `=`. So `$^` comes first: it is empty to Make, and Ninja skips both characters.
std::string dependency_rule(const std::string& target, std::span<const std::string> prerequisites) {
  return formatted("{}: {}{}\n", escaped(target, /*is_target=*/true),
                   std::ranges::any_of(prerequisites, may_seem_an_assignment) ? "$^ " : "",
                   joined(prerequisites, " \\\n  ", [](const std::string& path) { return escaped(path, false); }));
}

std::string empty_rules(std::span<const std::string> prerequisites) {
  return joined(prerequisites, "", [](const std::string& path) {
    const bool misleads_ninja = path.find_first_of("=%") != std::string::npos;  // By the escapes of a target.
    return misleads_ninja ? "" : escaped(path, /*is_target=*/true) + ":\n";
  });
}

std::vector<std::string> prerequisites_in(std::string_view rules) {
  std::vector<std::string> paths(1);
  for (std::size_t at = rules.find(':') + 1; at < rules.size() && rules[at] != '\n'; ++at) {
    const std::string_view pair = rules.substr(at, 2);
    if (pair == "\\ " || pair == "\\\t" || pair == "\\#" || pair == "\\:" || pair == "$$") {
      paths.back() += rules[++at];
    } else if (pair == "\\\n") {
      ++at;
    } else if (rules[at] == ' ') {
      paths.emplace_back();
    } else {
      paths.back() += rules[at];
    }
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace cubin
