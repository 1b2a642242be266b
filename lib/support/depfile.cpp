#include "support/depfile.hpp"

#include "support/error.hpp"

namespace cubin {
namespace {

std::string escaped(const std::string& path) {
  // Make would run what follows a semicolon.
  if (path.find_first_of("\n;|") != std::string::npos)
    refuse("{}: a depfile cannot name a path that has a line break, `;` or `|`", path);
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '\t' || c == '#' || c == ':') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

}  // namespace

std::string dependency_rule(const std::string& target, std::span<const std::string> prerequisites) {
  return formatted("{}: {}\n", escaped(target), joined(prerequisites, " \\\n  ", escaped));
}

std::string empty_rules(std::span<const std::string> prerequisites) {
  return joined(prerequisites, "", [](const std::string& path) { return escaped(path) + ":\n"; });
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
