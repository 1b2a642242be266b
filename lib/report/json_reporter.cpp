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
  json.add("seconds", std::round(result.seconds * 1e6) / 1e6);
  file_.write(std::exchange(separator_, ",\n"));
  file_.write(json.text());
}

void JsonReporter::finish(std::size_t unfinished) {
  file_.write(unfinished == 0 ? "\n]}\n" : formatted("\n], \"unfinished\": {}}}\n", unfinished));
  file_.commit();
}

}  // namespace cubin::report
