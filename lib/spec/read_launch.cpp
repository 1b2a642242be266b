// Reads a launch, and the module that has its kernel.
#include "spec/read_parts.hpp"
#include "spec/triton.hpp"

namespace cubin::spec {
namespace {

std::string read_code(const Json& value, std::string_view key) {
  return joined(read_texts(value, key), "\n", [](const Text& line) { return line.value; }) + "\n";
}

std::map<std::string, Text> read_defines(const Json& value, std::string_view key) {
  std::map<std::string, Text> defines;
  for (const auto& [name, item] : members(value, key)) defines.emplace(name.value, read_scalar_text(item, "a define"));
  return defines;
}

Extent read_extent(const Json& value, std::string_view key) {
  Extent extent = read_formulas(value, key);
  if (extent.value.empty() || extent.value.size() > 3)
    refuse_at(value.where, "{} takes one to three sizes, not {}", key, extent.value.size());
  return extent;
}

Constant read_constant(const Json& value, std::string_view name) {
  switch (value.kind) {
    case Json::Kind::null: return {Constant::None{}, value.where};
    case Json::Kind::object: break;
    default: return {read_formula(value, name), value.where};
  }
  const JsonFields fields(value, "a constant", {"text", "type"});
  if (value.keys.size() != 1) refuse_at(value.where, "a constant has either text or type");
  if (const auto text = fields.optional("text", read_text)) return {*text, value.where};
  return {Constant::Type{fields.required("type", read_text)}, value.where};
}

std::map<std::string, Constant> read_constants(const Json& value, std::string_view key) {
  std::map<std::string, Constant> constants;
  for (const auto& [name, item] : members(value, key)) constants.emplace(name.value, read_constant(item, name.value));
  return constants;
}

/// A Triton kernel needs no `block`. A path that ends in a `${variable}` may turn out to be Triton source.
bool may_be_triton(const std::optional<Module>& module) {
  if (!module || !module->path) return module && module->triton;
  return module->triton || is_triton_source(module->path->value) || module->path->value.ends_with('}');
}

}  // namespace

Module read_module(const Json& value, std::string_view key) {
  if (value.kind == Json::Kind::string) return {.where = value.where, .path = read_text(value, key)};
  if (value.kind != Json::Kind::object) refuse_type(value, key, "a path, or an object with path or code");
  const JsonFields fields(value, "a module",
                          {"path", "code", "options", "defines", "include", "triton", "compiler", "database"});
  Module module{value.where,
                fields.optional("path", read_text),
                fields.optional("code", read_code),
                fields.optional("options", read_texts).value_or(std::vector<Text>()),
                fields.optional("defines", read_defines).value_or(std::map<std::string, Text>()),
                fields.optional("include", read_texts).value_or(std::vector<Text>()),
                fields.optional("triton", read_text),
                fields.optional("compiler", read_text),
                fields.optional("database", read_text)};
  if (module.path.has_value() == module.code.has_value()) refuse_at(value.where, "a module has either path or code");
  if (module.code && module.database) refuse_at(module.database->where, "a database has no entry for inline code");
  return module;
}

Launch read_launch(const Json& value, const std::optional<Module>& default_module) {
  const JsonFields fields(value, "a launch",
                          {"kernel", "module", "grid", "block", "cluster", "shared", "cooperative", "dependent",
                           "priority", "repeat", "flops", "bytes", "args", "constants"});
  const Json* const arguments = fields.find("args");
  std::optional<Module> module = fields.optional("module", read_module);
  const bool is_triton = may_be_triton(module ? module : default_module);
  return {.where = value.where,
          .kernel = fields.required("kernel", read_text),
          .module = std::move(module),
          .grid = fields.required("grid", read_extent),
          .block = is_triton ? fields.optional("block", read_extent) : fields.required("block", read_extent),
          .cluster = fields.optional("cluster", read_extent),
          .shared = fields.optional("shared", read_formula),
          .cooperative = fields.optional("cooperative", read_formula),
          .dependent = fields.optional("dependent", read_formula),
          .priority = fields.optional("priority", read_formula),
          .repeat = fields.optional("repeat", read_formula),
          .flops = fields.optional("flops", read_formula),
          .bytes = fields.optional("bytes", read_formula),
          .arguments = {arguments != nullptr ? read_arguments(*arguments, "args") : std::vector<Argument>(),
                        arguments != nullptr ? arguments->where : value.where},
          .constants = fields.optional("constants", read_constants).value_or(std::map<std::string, Constant>())};
}

}  // namespace cubin::spec
