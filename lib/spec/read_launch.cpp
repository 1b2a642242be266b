#include "spec/read_launch.hpp"

#include "spec/fields.hpp"
#include "spec/read_argument.hpp"
#include "spec/read_module.hpp"
#include "spec/triton.hpp"

namespace cubin::spec {
namespace {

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
  const Fields fields(value, "a constant", {"text", "type"});
  if (value.keys.size() != 1) refuse_at(value.where, "a constant has either text or type");
  if (const auto text = fields.optional("text", read_text)) return {*text, value.where};
  return {Constant::Type{fields.required("type", read_text)}, value.where};
}

std::map<std::string, Constant> read_constants(const Json& value, std::string_view key) {
  std::map<std::string, Constant> constants;
  for (std::size_t index = 0; index < as_object(value, key).keys.size(); ++index) {
    const std::string& name = value.keys[index].value;
    constants.emplace(name, read_constant(value.items[index], name));
  }
  return constants;
}

/// Whether Triton may give the block. A variable in the path may stand for its extension.
bool may_be_triton(const std::optional<Module>& module) {
  if (!module || !module->path) return module && module->triton;
  return module->triton || is_triton_source(module->path->value) || module->path->value.ends_with('}');
}

}  // namespace

Launch read_launch(const Json& value, const std::optional<Module>& default_module) {
  const Fields fields(value, "a launch",
                      {"kernel", "module", "grid", "block", "cluster", "shared", "cooperative", "dependent", "priority",
                       "repeat", "flops", "bytes", "args", "constants"});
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
