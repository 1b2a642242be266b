#include "spec/read_launch.hpp"

#include "spec/fields.hpp"
#include "spec/read_argument.hpp"
#include "spec/read_module.hpp"

namespace cubin::spec {
namespace {

Extent read_extent(const Json& value, std::string_view key) {
  Extent extent = read_formulas(value, key);
  if (extent.value.empty() || extent.value.size() > 3)
    refuse_at(value.where, "{} takes one to three sizes, not {}", key, extent.value.size());
  return extent;
}

}  // namespace

Launch read_launch(const Json& value, const std::optional<Module>& default_module) {
  const Fields fields(value, "a launch",
                      {"kernel", "module", "grid", "block", "cluster", "shared", "cooperative", "dependent", "priority",
                       "repeat", "flops", "bytes", "args"});
  const Json* const arguments = fields.find("args");
  std::optional<Module> module = fields.optional("module", read_module);
  const bool is_triton = module ? module->triton.has_value() : default_module && default_module->triton;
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
                        arguments != nullptr ? arguments->where : value.where}};
}

}  // namespace cubin::spec
