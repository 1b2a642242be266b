#include "report/json_reporter.hpp"

#include <cmath>

#include "report/json_text.hpp"
#include "support/format.hpp"

namespace cubin::report {
namespace {

JsonObject finding_as_json(const runner::Finding& finding) {
  JsonObject json;
  json.add("kind", name_of(finding.kind));
  if (!finding.buffer.empty()) json.add("buffer", finding.buffer);
  if (finding.count != 0) json.add("count", finding.count);
  return json.add("message", finding.message);
}

JsonObject& add_figures(const runner::Figures& figures, JsonObject& json) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  return json.add("cold_us", rounded(figures.cold_us))
      .add("hot_us", rounded(figures.hot_us))
      .add("noise", rounded(figures.noise));
}

JsonObject timing_as_json(const runner::Timing& timing) {
  JsonObject json;
  add_figures(timing.own, json.add("kernel", timing.kernel));
  if (timing.bytes != 0)
    json.add("bytes_per_second", timing.per_second(timing.bytes)).add("share_of_peak", timing.share_of_peak());
  if (timing.flops != 0) json.add("flops_per_second", timing.per_second(timing.flops));
  if (JsonObject rival; timing.rival) json.add("against", add_figures(*timing.rival, rival));
  return json;
}

}  // namespace

JsonReporter::JsonReporter(std::string path) : file_(std::move(path)) { file_.write(R"({"version": 1, "cases": [)"); }

void JsonReporter::add(const runner::Result& result) {
  JsonObject json;
  json.add("name", result.name)
      .add("spec", result.spec)
      .add("device", result.device)
      .add("status", name_of(result.status));
  json.add_list("problems", result.problems, finding_as_json).add_list("warnings", result.warnings, finding_as_json);
  if (!result.skip_reason.empty()) json.add("reason", result.skip_reason);
  if (!result.output.empty()) json.add("output", result.output);
  if (result.filled_on_device) json.add("filled_on_device", true);
  if (result.checked_on_device) json.add("checked_on_device", true);
  if (!result.timings.empty())
    json.add("device_name", result.device_name).add_list("timings", result.timings, timing_as_json);
  json.add("seconds", std::round(result.seconds * 1e6) / 1e6);
  file_.write(std::exchange(separator_, ",\n"));
  file_.write(json.text());
}

void JsonReporter::finish(std::size_t unfinished) {
  file_.write(unfinished == 0 ? "\n]}\n" : formatted("\n], \"unfinished\": {}}}\n", unfinished));
  file_.commit();
}

}  // namespace cubin::report
