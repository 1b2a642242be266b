#include "support/depfile.hpp"

#include "support/error.hpp"

namespace cubin {
namespace {

std::string escaped(const std::string& path) {
  if (path.find('\n') != std::string::npos) refuse("{}: a depfile cannot name a path that has a line break", path);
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

std::string rules_for_headers(std::span<const std::string> headers) {
  return joined(headers, "", [](const std::string& header) { return escaped(header) + ":\n"; });
}

}  // namespace cubin
