#include "report/baseline.hpp"

#include <filesystem>

#include "spec/fields.hpp"

namespace cubin::report {
namespace {

using runner::Figures;
using runner::FindingKind;
using runner::Timing;
using spec::Json;

std::pair<std::string, std::string> case_key(const std::string& spec, const std::string& name) {
  return {std::filesystem::path(spec).lexically_normal(), name};
}

// Not spec::Fields, which refuses the keys that a later release may add.
const Json& field_of(const Json& object, std::string_view key) {
  const Json* const value = object.find(key);
  if (value == nullptr) refuse_at(object.where, "this is not a report of `cubin-tool bench`: there is no {} here", key);
  return *value;
}

std::string text_field(const Json& object, std::string_view key) {
  return spec::read_text(field_of(object, key), key).value;
}

double number_field(const Json& object, std::string_view key) {
  const Json& value = field_of(object, key);
  if (value.kind != Json::Kind::number || numeric::to_double(value.number) < 0)
    spec::refuse_form(value, key, "a number of 0 or more");
  return numeric::to_double(value.number);
}

/// A kernel that is launched several times is matched in order. One that took another's place, as gemm<128> may take
/// gemm<64>'s, is held against that.
const Timing* counterpart_of(const std::vector<Timing>& timings, std::size_t index,
                             const std::vector<Timing>& earlier) {
  const auto is_same = [&](const Timing& other) { return other.kernel == timings[index].kernel; };
  auto skipped = std::count_if(timings.begin(), timings.begin() + static_cast<std::ptrdiff_t>(index), is_same);
  for (const Timing& candidate : earlier) {
    if (is_same(candidate) && skipped-- == 0) return &candidate;
  }
  if (timings.size() != earlier.size()) return nullptr;
  const auto is_displaced_one = [&](const Timing& now) { return now.kernel == earlier[index].kernel; };
  return std::none_of(timings.begin(), timings.end(), is_displaced_one) ? &earlier[index] : nullptr;
}

}  // namespace

Baseline::Baseline(const InputFile& report, double threshold) : path_(report.path()), threshold_(threshold) {
  const Json root = spec::parse_json(report, spec::Size::any);
  if (number_field(root, "version") != 1) refuse("{}: this cubin-tool reads only version 1 of the report", path_);
  for (const Json& entry : spec::as_list(field_of(root, "cases"), "cases")) {
    if (entry.find("timings") == nullptr) continue;
    Case& known = cases_[case_key(text_field(entry, "spec"), text_field(entry, "name"))];
    if (entry.find("device_name") != nullptr) known.device_name = text_field(entry, "device_name");
    for (const Json& timing : spec::as_list(field_of(entry, "timings"), "timings")) {
      known.timings.push_back(
          {text_field(timing, "kernel"),
           {number_field(timing, "cold_us"), number_field(timing, "hot_us"), number_field(timing, "noise")}});
    }
  }
}

bool Baseline::has_case(const std::string& spec, const std::string& name) const {
  return cases_.contains(case_key(spec, name));
}

void Baseline::judge(runner::Result& result) const {
  if (result.timings.empty()) return;
  const auto found = cases_.find(case_key(result.spec, result.name));
  const Case known = found != cases_.end() ? found->second : Case();
  if (!known.device_name.empty() && known.device_name != result.device_name) {
    result.warnings.push_back(
        {FindingKind::baseline, formatted("{} was measured on another GPU: {}", path_, known.device_name)});
  }
  for (std::size_t index = 0; index < result.timings.size(); ++index) {
    Timing& timing = result.timings[index];
    const Timing* const earlier = counterpart_of(result.timings, index, known.timings);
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
