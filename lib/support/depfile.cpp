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

}  // namespace cubin
