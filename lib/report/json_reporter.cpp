#include "report/json_reporter.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace cubin::report {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const std::vector<runner::Finding>& findings) {
  Json list = Json::array();
  for (const runner::Finding& finding : findings) {
    Json& entry = list.emplace_back();
    entry["kind"] = name_of(finding.kind);
    if (!finding.buffer.empty()) entry["buffer"] = finding.buffer;
    if (finding.count != 0) entry["count"] = finding.count;
    entry["message"] = finding.message;
  }
  return list;
}

}  // namespace

JsonReporter::JsonReporter(std::string path) : file_(std::move(path)) { file_.write(R"({"version": 1, "cases": [)"); }

void JsonReporter::add(const runner::Result& result) {
  Json entry;
  entry["name"] = result.name;
  entry["spec"] = result.spec;
  entry["device"] = result.device;
  entry["status"] = name_of(result.status);
  entry["problems"] = to_json(result.problems);
  entry["warnings"] = to_json(result.warnings);
  if (!result.skip_reason.empty()) entry["reason"] = result.skip_reason;
  if (!result.output.empty()) entry["output"] = result.output;
  entry["seconds"] = std::round(result.seconds * 1e6) / 1e6;
  file_.write(std::exchange(separator_, ",\n"));
  // A path or a kernel's output need not be UTF-8.
  file_.write(entry.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void JsonReporter::finish() {
  file_.write("\n]}\n");
  file_.commit();
}

}  // namespace cubin::report
