#include "audit/required_kernels.hpp"

#include "diagnostic/suggestion.hpp"
#include "support/format.hpp"

namespace cubin::audit {
namespace {

/// It names template arguments only if the user did.
std::string hint_for(const std::string& wanted, const std::set<std::string>& symbols, names::Demangler demangle) {
  const bool has_arguments = wanted.find('<') != std::string::npos;
  std::set<std::string> candidates;
  for (const std::string& symbol : symbols) {
    const std::string name = demangle(symbol).name;
    candidates.emplace(has_arguments ? std::string_view(name) : names::without_template_arguments(name));
  }
  return kernel_suggestion(wanted, candidates);
}

}  // namespace

std::vector<std::string> missing_kernels(std::span<const std::string> wanted, const std::set<std::string>& symbols,
                                         std::string_view architecture, names::Demangler demangle) {
  const std::vector<std::string_view> views(symbols.begin(), symbols.end());
  std::vector<std::string> messages;
  for (const std::string& name : wanted) {
    if (!names::find_symbols(views, name, demangle).empty()) continue;
    messages.push_back(formatted("there is no kernel `{}`{}{}{}", name, architecture.empty() ? "" : " for ",
                                 architecture, hint_for(name, symbols, demangle)));
  }
  return messages;
}

}  // namespace cubin::audit
