#include "launcher/kernel_names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

/// Without spaces, and without the suffixes that a demangler gives to numbers in template arguments, as in `128u`.
std::string squeezed(std::string_view name) {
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

std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (std::size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  constexpr std::size_t kLongest = 20000;  // The demangler recurses.
  if (!symbol.starts_with("_Z") || symbol.size() > kLongest) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  const std::string_view name = demangled ? demangled.get() : symbol.c_str();
  return std::string(name.starts_with("void ") ? name.substr(5) : name);  // A template's name has its return type.
}

std::vector<std::string> symbols_named(const std::string& wanted, std::span<const std::string> symbols) {
  const std::string name = squeezed(wanted);
  std::vector<std::string> found;
  for (const std::string& symbol : symbols) {
    const std::string full = squeezed(readable_name(symbol));
    if (name == full || name == without_parameters(full)) found.push_back(symbol);
  }
  return found;
}

std::string listing_of(std::span<const std::string> symbols) {
  constexpr std::size_t kMaxListed = 20;
  const std::string lines = joined(symbols.first(std::min(symbols.size(), kMaxListed)), "",
                                   [](const std::string& symbol) { return "\n  " + readable_name(symbol); });
  return symbols.size() > kMaxListed ? formatted("{}\n  and {} more", lines, symbols.size() - kMaxListed) : lines;
}

}  // namespace cubin::detail
