#include "report/baseline.hpp"

#include <filesystem>

#include "json/value.hpp"

namespace cubin::report {
namespace {

std::pair<std::string, std::string> case_key(const std::string& spec, const std::string& name) {
  return {std::filesystem::path(spec).lexically_normal(), name};
}

const Json& field_of(const Json& object, std::string_view key) {
  const Json* const value = object.find(key);
  if (value == nullptr) refuse_at(object.where, "this is not a report of `cubin-tool bench`: there is no {} here", key);
  return *value;
}

std::string text_field(const Json& object, std::string_view key) { return read_text(field_of(object, key), key).value; }

double number_field(const Json& object, std::string_view key) {
  const Json& value = field_of(object, key);
  if (value.kind != Json::Kind::number || numeric::to_double(value.number) < 0)
    refuse_type(value, key, "a number of 0 or more");
  return numeric::to_double(value.number);
}

/// For each timing, finds the baseline's timing to compare it with, or null. Repeated launches of a kernel are matched
/// in order. A kernel that replaced another at the same position, as gemm<128> may replace gemm<64>, is matched with
/// it.
std::vector<const Timing*> counterparts_of(const std::vector<Timing>& timings, const std::vector<Timing>& earlier) {
  std::multimap<std::string_view, std::size_t> unmatched;
  for (std::size_t index = 0; index < earlier.size(); ++index) unmatched.emplace(earlier[index].kernel, index);
  std::vector<const Timing*> counterparts(timings.size());
  for (std::size_t index = 0; index < timings.size(); ++index) {
    const auto first = unmatched.lower_bound(timings[index].kernel);
    if (first != unmatched.end() && first->first == timings[index].kernel)
      counterparts[index] = &earlier[unmatched.extract(first).mapped()];
  }
  if (timings.size() != earlier.size()) return counterparts;
  for (const auto& [kernel, index] : unmatched) {
    if (counterparts[index] == nullptr) counterparts[index] = &earlier[index];
  }
  return counterparts;
}

}  // namespace

Baseline::Baseline(const InputFile& report, double threshold) : path_(report.path()), threshold_(threshold) {
  const Json root = parse_json(report, JsonLimits::none);
  if (number_field(root, "version") != 1) refuse("{}: this cubin-tool reads only version 1 of the report", path_);
  for (const Json& entry : as_list(field_of(root, "cases"), "cases")) {
    if (entry.find("timings") == nullptr) continue;
    Case& known = cases_[case_key(text_field(entry, "spec"), text_field(entry, "name"))];
    if (entry.find("device_name") != nullptr) known.device_name = text_field(entry, "device_name");
    if (const Json* const variables = entry.find("vars")) {
      for (const auto& [name, value] : members(*variables, "vars"))
        known.variables[name.value] = read_text(value, name.value).value;
    }
    for (const Json& timing : as_list(field_of(entry, "timings"), "timings")) {
      known.timings.push_back(
          {text_field(timing, "kernel"),
           {number_field(timing, "cold_us"), number_field(timing, "hot_us"), number_field(timing, "noise")}});
    }
  }
}

bool Baseline::has_case(const std::string& spec, const std::string& name) const {
  return cases_.contains(case_key(spec, name));
}

bool Baseline::is_covered() const {
  return std::all_of(cases_.begin(), cases_.end(), [](const auto& entry) { return entry.second.was_timed_again; });
}

void Baseline::judge(Result& result) {
  if (result.timings.empty()) return;
  const auto found = cases_.find(case_key(result.spec, result.name));
  const Case known = found != cases_.end() ? found->second : Case();
  if (found != cases_.end()) found->second.was_timed_again = true;
  if (!known.device_name.empty() && known.device_name != result.device_name) {
    result.warnings.push_back(
        {FindingKind::baseline, formatted("{} was measured on another GPU: {}", path_, known.device_name)});
  }
  for (const auto& [name, then] : known.variables) {
    const auto now = result.variables.find(name);
    if (now == result.variables.end() || now->second == then) continue;
    result.warnings.push_back(
        {FindingKind::baseline, formatted("{} was measured with {}={}, and not {}", path_, name, then, now->second)});
  }
  const std::vector<const Timing*> counterparts = counterparts_of(result.timings, known.timings);
  for (std::size_t index = 0; index < result.timings.size(); ++index) {
    Timing& timing = result.timings[index];
    const Timing* const earlier = counterparts[index];
    if (earlier == nullptr) {
      result.warnings.push_back(
          {FindingKind::baseline, formatted("{} has no timing of {} for this case", path_, timing.kernel)});
      continue;
    }
    timing.baseline = earlier->own;
    const double allowed = std::max({threshold_, timing.own.noise, earlier->own.noise});
    for (const auto& [state, time] : {std::pair("cold", &Figures::cold_us), {"hot", &Figures::hot_us}}) {
      const double now = timing.own.*time;
      const double then = earlier->own.*time;
      if (now <= then * (1 + allowed)) continue;
      result.add_problem({FindingKind::slower,
                          formatted("{} takes {:.2f} us {}, and took {:.2f}: {:.1f}% more, where {:.1f}% is allowed",
                                    timing.kernel, now, state, then, 100 * (now / then - 1), 100 * allowed)});
    }
  }
}

}  // namespace cubin::report
