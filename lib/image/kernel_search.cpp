#include "image/kernel_search.hpp"

#include "support/format.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

/// In order of preference.
enum class Match : std::uint8_t { exact, respelled, without_template_arguments, without_namespace, none };

Match match(const Signature& wanted, const Signature& actual) {
  if (wanted.text() == actual.text()) return Match::exact;
  if (wanted.parameters && actual.parameters &&
      canonical(joined(*wanted.parameters, ",")) != canonical(joined(*actual.parameters, ","))) {
    return Match::none;
  }
  const std::string name = canonical(as_declared(wanted.name));
  const std::string full = canonical(as_declared(actual.name));
  const std::string_view stem = without_template_arguments(full);
  if (name == full) return Match::respelled;
  if (name == stem) return Match::without_template_arguments;
  return full.ends_with("::" + name) || stem.ends_with("::" + name) ? Match::without_namespace : Match::none;
}

std::vector<const Kernel*> closest_matches(const std::vector<Kernel>& kernels, const Signature& wanted) {
  std::vector<const Kernel*> found;
  Match best = Match::without_namespace;
  for (const Kernel& kernel : kernels) {
    const Match quality = match(wanted, demangle(kernel.symbol));
    if (quality > best) continue;
    if (quality < best) found.clear();
    best = quality;
    found.push_back(&kernel);
  }
  return found;
}

bool matches_either_spelling(const std::string& pattern, const std::string& text) {
  return matches_glob(pattern, text) || matches_glob(canonical(pattern), canonical(text));
}

/// As elsewhere, the parameters, the template arguments and the namespace may be left out.
bool fits_pattern(const Signature& pattern, const Kernel& kernel) {
  if (pattern.name.starts_with("_Z")) return matches_glob(pattern.name, kernel.symbol);
  const Signature actual = demangle(kernel.symbol);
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

/// "3", "-1u", "(Mode)2", "true"
bool is_number(std::string_view argument) {
  if (argument.starts_with('(')) argument.remove_prefix(argument.rfind(')') + 1);
  return !argument.empty() &&
         (is_digit(argument.front()) || argument.front() == '-' || argument == "true" || argument == "false");
}

}  // namespace

bool may_mean(std::string_view wanted, const Signature& actual) {
  return match(parse_signature(wanted), actual) != Match::none;
}

std::vector<const Kernel*> find_kernels(const std::vector<Kernel>& kernels, std::string_view wanted) {
  for (const Kernel& kernel : kernels) {
    if (kernel.symbol == wanted) return {&kernel};
  }
  const Signature signature = parse_signature(wanted);
  std::vector<const Kernel*> found = closest_matches(kernels, signature);
  // In a parameter list, a star after a type is that of a pointer.
  if (!found.empty() || (!may_have_wildcard(signature.name) && !is_pattern(wanted))) return found;
  for (const Kernel& kernel : kernels) {
    if (fits_pattern(signature, kernel)) found.push_back(&kernel);
  }
  return found;
}

bool is_pattern(std::string_view wanted) {
  if (wanted.substr(0, wanted.find_first_of("<(")).find('*') != std::string_view::npos) return true;
  std::string text(wanted);
  std::erase_if(text, is_space);
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  return has("<*") || has(",*") || has(":*") || has("(*,") || text.ends_with("(*)") || text.ends_with('*');
}

std::vector<const Kernel*> find_instances(const std::vector<Kernel>& kernels, std::string_view wanted) {
  const std::string name = parse_signature(wanted).name;
  if (!name.ends_with('>')) return {};
  return closest_matches(kernels, {std::string(without_template_arguments(name)), std::nullopt});
}

bool names_a_number(std::string_view wanted, const Kernel& instance) {
  const std::vector<std::string> given = template_arguments(parse_signature(wanted).name);
  const std::vector<std::string> actual = template_arguments(demangle(instance.symbol).name);
  for (std::size_t index = 0; index < std::min(given.size(), actual.size()); ++index) {
    if (is_number(actual[index]) && !is_number(given[index]) && given[index] != "*") return true;
  }
  return false;
}

}  // namespace cubin::image
