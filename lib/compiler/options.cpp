#include "compiler/options.hpp"

#include <array>

#include "support/text.hpp"

namespace cubin::compiler {
namespace {

constexpr auto kSpellings =
    std::to_array<std::pair<std::string_view, Option::Kind>>({{"-D", Option::Kind::define},
                                                              {"--define-macro", Option::Kind::define},
                                                              {"-U", Option::Kind::undefine},
                                                              {"--undefine-macro", Option::Kind::undefine},
                                                              {"-I", Option::Kind::include_path},
                                                              {"--include-path", Option::Kind::include_path},
                                                              {"-include", Option::Kind::pre_include},
                                                              {"--pre-include", Option::Kind::pre_include}});

/// Whether the next word is for another tool, or another stage of clang.
bool passes_next_on(std::string_view word) { return word == "-Xclang" || word == "-Xpreprocessor" || word == "-mllvm"; }

}  // namespace

std::string Option::text() const {
  switch (kind) {
    case Kind::define: return "-D" + value;
    case Kind::undefine: return "-U" + value;
    case Kind::include_path: return "-I" + value;
    case Kind::pre_include: return "--pre-include=" + value;
    case Kind::other: break;
  }
  return value;
}

std::vector<Option> parse_options(const std::vector<std::string>& words) {
  std::vector<Option> options;
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::string_view rest = trimmed(words[index]);
    const auto* const spelling = std::find_if(kSpellings.begin(), kSpellings.end(),
                                              [&](const auto& each) { return rest.starts_with(each.first); });
    if (spelling == kSpellings.end() || rest == "-include-pch" || (index != 0 && passes_next_on(words[index - 1]))) {
      options.push_back({Option::Kind::other, words[index]});
      continue;
    }
    rest = trimmed(rest.substr(spelling->first.size()));
    if (rest.starts_with('=')) rest.remove_prefix(1);
    if (rest.empty() && index + 1 < words.size()) rest = words[++index];
    if (rest.size() > 1 && rest.starts_with('"') && rest.ends_with('"')) rest = rest.substr(1, rest.size() - 2);
    options.push_back({spelling->second, std::string(rest)});
  }
  return options;
}

bool chooses_architecture(std::string_view option) {
  return option.starts_with("-arch") || option.starts_with("--gpu-architecture") ||
         option.starts_with("--offload-arch");
}

}  // namespace cubin::compiler
