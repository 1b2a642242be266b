#include "report/json_reporter.hpp"

#include <cmath>

namespace cubin::report {
namespace {

JsonObject finding_as_json(const Finding& finding) {
  JsonObject json;
  json.add("kind", name_of(finding.kind));
  if (!finding.buffer.empty()) json.add("buffer", finding.buffer);
  if (finding.count != 0) json.add("count", finding.count);
  return json.add("message", finding.message);
}

JsonObject note_as_json(const std::string& note) { return JsonObject().add("message", note); }

JsonObject& add_figures(const Figures& figures, JsonObject& json) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  return json.add("cold_us", rounded(figures.cold_us))
      .add("hot_us", rounded(figures.hot_us))
      .add("noise", rounded(figures.noise));
}

JsonObject timing_as_json(const Timing& timing) {
  JsonObject json;
  add_figures(timing.own, json.add("kernel", timing.kernel));
  if (timing.bytes != 0)
    json.add("bytes_per_second", timing.per_second(timing.bytes)).add("share_of_peak", timing.share_of_peak());
  if (timing.flops != 0) json.add("flops_per_second", timing.per_second(timing.flops));
  if (JsonObject other; timing.other) json.add("against", add_figures(*timing.other, other));
  return json;
}

JsonObject settings_as_json(const spec::Settings& settings) {
  JsonObject json;
  for (const auto& [name, setting] : settings) json.add(name, setting.text);
  return json;
}

JsonObject ranking_as_json(const Ranking& ranking) {
  JsonObject json;
  json.add("spec", ranking.spec).add("for", settings_as_json(ranking.fixed));
  if (ranking.candidates.empty()) return json;
  const Ranking::Candidate& best = ranking.candidates.front();
  return add_figures(best.figures, json.add("name", best.name).add("choice", settings_as_json(best.tuned)));
}

}  // namespace

void JsonReporter::add(const Result& result) {
  JsonObject json;
  json.add("name", result.name)
      .add("spec", result.spec)
      .add("device", result.device)
      .add("status", name_of(result.status));
  json.add("problems", json_list(result.problems, finding_as_json));
  json.add("warnings", json_list(result.warnings, finding_as_json));
  if (!result.notes.empty()) json.add("notes", json_list(result.notes, note_as_json));
  if (!result.skip_reason.empty()) json.add("reason", result.skip_reason);
  if (!result.output.empty()) json.add("output", result.output);
  if (result.filled_on_device) json.add("filled_on_device", true);
  if (result.checked_on_device) json.add("checked_on_device", true);
  if (!result.timings.empty())
    json.add("device_name", result.device_name).add("timings", json_list(result.timings, timing_as_json));
  JsonObject variables;
  for (const auto& [name, value] : result.variables) variables.add(name, value);
  if (!result.variables.empty()) json.add("vars", variables);
  json.add("seconds", std::round(result.seconds * 1e6) / 1e6);
  cases_.add(json.text());
}

void JsonReporter::add_rankings(const std::vector<Ranking>& rankings) {
  cases_.add_after("best", json_list(rankings, ranking_as_json));
}

void JsonReporter::finish(std::size_t unfinished) {
  if (unfinished != 0) cases_.add_after("unfinished", to_json(unfinished));
  cases_.finish();
  file_.commit();
}

}  // namespace cubin::report
