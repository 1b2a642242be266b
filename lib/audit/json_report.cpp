#include "audit/json_report.hpp"

#include "audit/page_releaser.hpp"
#include "audit/summary.hpp"
#include "json/value.hpp"
#include "json/write.hpp"
#include "support/text.hpp"

namespace cubin::audit {
namespace {

constexpr int kReportVersion = 1;

JsonObject& add_target(JsonObject& json, const Target& target) {
  return json.add("arch", target.architecture.text()).add("kind", name_of(target.kind));
}

JsonText sizes_as_json(const SizesByTarget& all) {
  return json_list(all, [](const auto& each) {
    const auto& [target, sizes] = each;
    JsonObject json;
    add_target(json, target).add("images", sizes.images).add("kernels", sizes.kernels).add("stored_size", sizes.stored);
    return json.add("size", sizes.unpacked).add("code_size", sizes.code).add("debug_size", sizes.debug);
  });
}

JsonObject file_as_json(const File& file) {
  JsonObject json;
  json.add("path", file.path).add("file_size", file.size).add("stored_size", file.stored);
  return json.add("architectures", sizes_as_json(file.sizes));
}

void write_kernels(const File& file, JsonListWriter& list) {
  const KernelName* previous = nullptr;  // The records of one name are adjacent.
  std::string demangled;
  for (const Kernel& kernel : file.kernels) {
    if (std::exchange(previous, kernel.name) != kernel.name) demangled = kernel.name->demangled();
    JsonObject json;
    json.add("name", kernel.name->symbol).add("demangled", demangled).add("file", file.path);
    add_target(json, *kernel.target).add("copies", kernel.copies);
    for (const auto& [name, figure] : kFigures) json.add(name, kernel.figures.*figure);
    if (kernel.is_stack_minimum) json.add("stack_is_minimum", true);
    list.add(json.text());
  }
}

JsonObject identical_images_as_json(const IdenticalImages& group) {
  JsonObject json;
  add_target(json, *group.target).add("repeated_size", group.repeated_size);
  return json.add("places", json_list(group.places, [](const IdenticalImages::Place& place) {
                    return JsonObject().add("file", place.file->path).add("number", place.number);
                  }));
}

JsonObject identical_kernels_as_json(const KernelSummary& kernel) {
  return JsonObject()
      .add("name", kernel.name->symbol)
      .add("repeats", kernel.repeats)
      .add("repeated_size", kernel.repeated_size);
}

JsonObject change_as_json(const Change& change) {
  JsonObject json;
  json.add("change", name_of(change.kind));
  if (change.target) add_target(json, *change.target);
  if (change.kernel != nullptr) json.add("kernel", change.kernel->symbol);
  if (change.file != nullptr) json.add("file", change.file->path);
  return json.add("figure", change.figure)
      .add("before", change.before)
      .add("after", change.after)
      .add("fails", change.fails);
}

std::uint64_t read_count(const Json& value, std::string_view what) {
  const auto count = value.kind == Json::Kind::number ? parse_unsigned(value.text) : std::nullopt;
  if (!count) refuse_type(value, what, "a whole number of 0 or more");
  return *count;
}

Figure read_figure(const Json& value, std::string_view what) {
  return value.kind == Json::Kind::null ? Figure() : saturated(read_count(value, what));
}

Target read_target(const JsonFields& fields) {
  using image::Architecture;
  const std::string name = fields.required("arch", read_text).value;
  return {Architecture::parse(name).value_or(Architecture::parse_amd(name).value_or(Architecture())),
          container::kind_named(fields.required("kind", read_text).value)};
}

class ReportReader {
 public:
  Inventory read(const InputFile& report) {
    PageReleaser pages(report);
    const Json root = parse_strict_json(report.path(), report.text(), "kernels", [&](const Json& kernel) {
      pages.pass(add_kernel(JsonFields(kernel, "a kernel")).name->symbol.size() + kSmallestRecord);
    });
    if (root.kind != Json::Kind::object || root.find("kernels") == nullptr || root.find("files") == nullptr)
      refuse("{}: this is not a report of `cubin-tool audit --json`", report.path());
    const JsonFields fields(root, "the report");
    if (fields.required("version", read_count) != kReportVersion)
      refuse("{}: this cubin-tool reads only version {} of the report", report.path(), kReportVersion);
    as_list(fields.require("kernels"), "kernels");
    for (const Json& file : as_list(fields.require("files"), "files")) add_sizes(JsonFields(file, "a file"));
    return std::move(inventory_);
  }

 private:
  static constexpr std::uint64_t kSmallestRecord = 128;

  File& file_at(const std::string& path) {
    const auto [entry, is_new] = file_numbers_.try_emplace(path, inventory_.files.size());
    return is_new ? inventory_.files.emplace_back(File{path}) : inventory_.files[entry->second];
  }

  const Kernel& add_kernel(const JsonFields& fields) {
    Kernel kernel{inventory_.intern(fields.required("name", read_text).value), inventory_.intern(read_target(fields))};
    kernel.copies = saturated(fields.required("copies", read_count));
    for (const auto& [name, figure] : kFigures) kernel.figures.*figure = fields.required(name, read_figure);
    return file_at(fields.required("file", read_text).value).kernels.emplace_back(kernel);
  }

  void add_sizes(const JsonFields& fields) {
    File& file = file_at(fields.required("path", read_text).value);
    file.stored += fields.required("stored_size", read_count);
    for (const Json& item : as_list(fields.require("architectures"), "architectures")) {
      const JsonFields sizes(item, "an architecture");
      file.sizes[read_target(sizes)].unpacked += sizes.required("size", read_count);
    }
  }

  Inventory inventory_;
  std::map<std::string, std::size_t> file_numbers_;
};

}  // namespace

void write_json_report(const Inventory& inventory, const Verdict& verdict, OutputFile& out) {
  JsonListWriter report(out, kReportVersion, "kernels");
  for (const File& file : inventory.files) write_kernels(file, report);
  report.add_after("stored_size", to_json(inventory.stored()));
  report.add_after("architectures", sizes_as_json(inventory.sizes()));
  report.add_after("files", json_list(inventory.files, file_as_json));
  report.add_after("identical_images", json_list(identical_images(inventory), identical_images_as_json));
  report.add_after("identical_kernels",
                   json_list(repeated_kernels(largest_kernels(inventory)), identical_kernels_as_json));
  if (verdict.changes) report.add_after("changes", json_list(*verdict.changes, change_as_json));
  report.add_after("failures", json_list(verdict.failures, [](const Failure& failure) {
                     return JsonObject().add("gate", failure.gate).add("message", failure.message);
                   }));
  report.add_after("warnings", json_list(verdict.warnings));
  report.add_after("errors",
                   json_list(inventory.errors, [](const Error& error) { return std::string_view(error.what()); }));
  report.finish();
}

Inventory read_json_report(const InputFile& report) { return ReportReader().read(report); }

}  // namespace cubin::audit
