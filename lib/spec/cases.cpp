#include "spec/cases.hpp"

#include <set>

namespace cubin::spec {
namespace {

constexpr std::size_t kMaxCases = 100'000;
constexpr std::size_t kMaxSweptValues = 2'000'000;
constexpr std::size_t kMaxNameMebibytes = 256;

}  // namespace

std::string describe(const Settings& settings) {
  return joined(settings, ",", [](const auto& entry) { return entry.first + "=" + entry.second.text; });
}

std::vector<Case> cases_of(const Spec& spec) {
  std::size_t count = 1;
  for (const std::vector<Settings>& factor : spec.sweep.factors) {
    count *= factor.size();
    if (count > kMaxCases)
      refuse_at(spec.sweep.where, "the sweep has more than {} cases, which is the limit", kMaxCases);
  }

  std::vector<Case> cases(count);
  std::set<std::string_view> names;
  std::size_t values = 0;
  std::size_t name_bytes = 0;
  for (std::size_t number = 0; number < count; ++number) {
    Case& current = cases[number];
    std::size_t period = count;  // The last factor changes fastest.
    for (const std::vector<Settings>& factor : spec.sweep.factors) {
      period /= factor.size();
      const Settings& chosen = factor[number / period % factor.size()];
      current.settings.insert(chosen.begin(), chosen.end());
    }
    current.name = current.settings.empty() ? spec.name : formatted("{}[{}]", spec.name, describe(current.settings));
    values += current.settings.size();
    name_bytes += current.name.size();
    if (values > kMaxSweptValues || name_bytes > kMaxNameMebibytes << 20) {
      refuse_at(spec.sweep.where, "the cases have over {} swept values or {} MiB of names in all, which is the limit",
                kMaxSweptValues, kMaxNameMebibytes);
    }
    if (!names.insert(current.name).second)
      refuse_at(spec.sweep.where, "the sweep has the case {} twice", current.name);
  }
  return cases;
}

bool override_name(Spec& spec, const std::string& name, const std::string& value, const Location& where) {
  if (const auto variable = spec.variables.find(name); variable != spec.variables.end()) {
    variable->second = Formula::parse(value, where);
    return true;
  }
  for (std::vector<Settings>& factor : spec.sweep.factors) {
    if (std::none_of(factor.begin(), factor.end(), [&](const Settings& settings) { return settings.contains(name); }))
      continue;
    // Alternatives that differed only in this name become duplicates, and are dropped.
    std::set<std::string> seen;
    std::vector<Settings> distinct;
    for (Settings& settings : factor) {
      settings.insert_or_assign(name, Setting{value, std::nullopt, where});
      if (seen.insert(describe(settings)).second) distinct.push_back(std::move(settings));
    }
    factor = std::move(distinct);
    return true;
  }
  return false;
}

}  // namespace cubin::spec
