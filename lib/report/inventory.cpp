#include "report/inventory.hpp"

#include "image/signature.hpp"
#include "json/write.hpp"
#include "report/table.hpp"
#include "report/terminal.hpp"
#include "support/format.hpp"

namespace cubin::report {
namespace {

constexpr Table::Alignment kRight = Table::Alignment::right;

std::string number_or_blank(std::optional<std::uint32_t> number) { return number ? std::to_string(*number) : ""; }

std::string extent_text(const image::Extent& extent) {
  if (extent[1] == 1 && extent[2] == 1) return std::to_string(extent[0]);
  return joined(extent, "x");
}

std::string constraints_text(const image::LaunchConstraints& constraints) {
  std::vector<std::string> parts;
  if (const auto& block = constraints.required_block) parts.push_back("block " + extent_text(*block));
  if (const auto& most = constraints.max_block) {
    parts.push_back(formatted("block <= {}", image::volume_of(*most)));
  }
  if (const auto& cluster = constraints.required_cluster) {
    parts.push_back("cluster " + extent_text(*cluster));
  } else if (constraints.needs_cluster) {
    parts.emplace_back("cluster");
  }
  return joined(parts, ", ");
}

/// The name of an `extern "C"` kernel has no types, so the PTX types are shown, or else the sizes.
std::string signature_text(const image::Kernel& kernel) {
  const image::Signature signature = image::demangle(kernel.symbol);
  if (signature.parameters) return signature.text();
  return formatted("{}({})", signature.name, joined(kernel.parameters, ", ", [](const image::Parameter& parameter) {
                     return parameter.declared_type.empty() ? counted(parameter.size, "byte") : parameter.declared_type;
                   }));
}

JsonObject global_as_json(const image::Global& global) {
  return JsonObject().add("name", global.symbol).add("space", name_of(global.space)).add("size", global.size);
}

JsonObject kernel_as_json(const image::Kernel& kernel) {
  JsonObject json;
  json.add("name", kernel.symbol).add("demangled", image::demangle(kernel.symbol).text());
  json.add("registers", kernel.registers).add("shared", kernel.static_shared).add("stack", kernel.stack);
  json.add("params", json_list(kernel.parameters, [](const image::Parameter& parameter) {
             return JsonObject().add("offset", parameter.offset).add("size", parameter.size);
           }));
  const auto add_extent = [&](std::string_view key, const std::optional<image::Extent>& extent) {
    if (extent) json.add(key, json_list(*extent));
  };
  add_extent("max_block", kernel.constraints.max_block);
  add_extent("block", kernel.constraints.required_block);
  add_extent("cluster", kernel.constraints.required_cluster);
  return json;
}

}  // namespace

std::string images_as_text(std::span<const NumberedImage> images) {
  Table table(
      {{"Image", kRight}, {"Kind"}, {"Arch"}, {"Bytes", kRight}, {"Stored", kRight}, {"As"}, {"Section"}, {"Member"}});
  for (const auto& [number, image] : images) {
    const bool is_plain = image.compression == image::Compression::none;
    table.add_row({std::to_string(number), std::string(name_of(image.kind)), image.architecture.text(),
                   std::to_string(image.size), is_plain ? "" : std::to_string(image.stored.size()),
                   std::string(is_plain ? "" : name_of(image.compression)), std::string(image.section),
                   std::string(image.member)});
  }
  return table.text();
}

std::string contents_as_text(const NumberedImage& image, const image::Contents& contents) {
  std::string text =
      formatted("Image {}: {}, {}\n", image.number, printable_name(image::describe_with_place(image.image)),
                counted(image.image.size, "byte"));
  if (!contents.kernels.empty()) {
    Table table({{"Registers", kRight}, {"Shared", kRight}, {"Stack", kRight}, {"Launch"}, {"Kernel"}});
    for (const image::Kernel& kernel : contents.kernels) {
      table.add_row({number_or_blank(kernel.registers), std::to_string(kernel.static_shared),
                     number_or_blank(kernel.stack), constraints_text(kernel.constraints), signature_text(kernel)});
    }
    text += table.text("  ");
  }
  if (!contents.globals.empty()) {
    Table table({{"Bytes", kRight}, {"Space"}, {"Variable"}});
    for (const image::Global& global : contents.globals) {
      table.add_row(
          {std::to_string(global.size), std::string(name_of(global.space)), image::demangle(global.symbol).name});
    }
    text += table.text("  ");
  }
  return text;
}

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
    json.add("kernels", json_list(contents->kernels, kernel_as_json));
    json.add("globals", json_list(contents->globals, global_as_json));
  }
  return json.text();
}

}  // namespace cubin::report
