#include "image/signature.hpp"
#include "report/inventory.hpp"
#include "report/json_text.hpp"

namespace cubin::report {
namespace {

JsonObject kernel_as_json(const image::Kernel& kernel) {
  JsonObject json;
  json.add("name", kernel.symbol).add("demangled", image::demangle(kernel.symbol).text());
  json.add("registers", kernel.registers).add("shared", kernel.static_shared).add("stack", kernel.stack);
  json.add_list("params", kernel.parameters, [](const image::Parameter& parameter) {
    return JsonObject().add("offset", parameter.offset).add("size", parameter.size);
  });
  const auto add_extent = [&](std::string_view key, const std::optional<image::Extent>& extent) {
    if (extent) json.add_list(key, *extent);
  };
  add_extent("max_block", kernel.constraints.max_block);
  add_extent("block", kernel.constraints.required_block);
  add_extent("cluster", kernel.constraints.required_cluster);
  return json;
}

}  // namespace

std::string image_as_json(const NumberedImage& image, const image::Contents* contents) {
  const auto& [number, stored] = image;
  JsonObject json;
  json.add("number", number).add("kind", name_of(stored.kind)).add("arch", stored.architecture.text());
  json.add("size", stored.size)
      .add("stored_size", stored.stored.size())
      .add("compression", name_of(stored.compression));
  if (!stored.section.empty()) json.add("section", stored.section);
  if (!stored.member.empty()) json.add("member", stored.member);
  if (contents != nullptr) {
    json.add_list("kernels", contents->kernels, kernel_as_json);
    json.add_list("globals", contents->globals, [](const image::Global& global) {
      return JsonObject().add("name", global.symbol).add("space", name_of(global.space)).add("size", global.size);
    });
  }
  return json.text();
}

}  // namespace cubin::report
