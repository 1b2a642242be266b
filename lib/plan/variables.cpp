#include "plan/variables.hpp"

#include <set>

#include "diagnostic/suggestion.hpp"
#include "image/signature.hpp"
#include "plan/source_request.hpp"
#include "support/output_file.hpp"

namespace cubin::plan {
namespace {

/// Keeps only the parts of the `wanted` module. Its path is enough; options pick among several builds of one file.
void keep_parts_of(const spec::Module& wanted, std::vector<UsedPart>& parts, Scope& scope,
                   const device::Properties& device) {
  const auto has_other_file = [&](const UsedPart& used) {
    if (!wanted.path || !used.module->path) return wanted.code != used.module->code;
    return !is_same_file(scope.path(*wanted.path), scope.path(*used.module->path));
  };
  const auto settings_of = [&](const spec::Module& module) {
    std::vector<std::string> settings = options_of(module, scope, device);
    if (module.compiler) settings.push_back(scope.text(*module.compiler));
    if (module.database) settings.push_back(scope.path(*module.database));
    return settings;
  };
  const std::vector<std::string> options = settings_of(wanted);
  const auto has_other_options = [&](const UsedPart& used) { return settings_of(*used.module) != options; };
  std::erase_if(parts, has_other_file);
  if (!options.empty() || !std::all_of(parts.begin(), parts.end(), has_other_options))
    std::erase_if(parts, has_other_options);
  if (parts.empty()) refuse_at(wanted.where, "no launch uses this module, so no kernel would see its variable");
}

/// The variable in each of the parts that has one of this name.
std::vector<Symbol> find_variables(const spec::Text& symbol, const numeric::Layout& layout,
                                   const std::vector<UsedPart>& parts, Plan& plan) {
  const std::string& name = symbol.value;
  std::vector<Symbol> found;
  std::set<std::string> known;
  for (const UsedPart& used : parts) {
    for (const image::Global& global : used.part->globals) {
      if (!global.symbol.starts_with('$')) known.insert(image::demangle(global.symbol).name);
    }
    const image::Global* const variable = used.part->find_variable(name);
    if (variable == nullptr) continue;
    if (variable->size != layout.size_in_bytes()) {
      refuse_at(symbol.where, "the variable {} has {}, but buffer {} has {}", name, counted(variable->size, "byte"),
                layout.name, layout.size_in_bytes());
    }
    if (variable->needs_host_program)
      unsupported_at(symbol.where, "{} is __managed__, and on an AMD GPU only its own host program sets that up", name);
    const Symbol located = symbol_in(*used.part, variable->symbol, plan);
    if (std::find(found.begin(), found.end(), located) == found.end()) found.push_back(located);
  }
  if (found.empty())
    refuse_at(symbol.where, "no module that is launched has a variable `{}`{}", name,
              suggestion(name, {known.begin(), known.end()}, "variables"));
  return found;
}

/// Adds an unnamed copy of a buffer and of its fields, and returns its index.
std::size_t add_copy(std::size_t original, std::vector<Buffer>& buffers) {
  const std::size_t copy = buffers.size();
  buffers.push_back(buffers[original]);
  buffers[copy].is_named = false;
  for (std::size_t number = 0; number < buffers[copy].fields.size(); ++number) {
    const std::size_t field = add_copy(buffers[copy].fields[number], buffers);
    buffers[field].field->storage = copy;
    buffers[copy].fields[number] = field;
  }
  return copy;
}

}  // namespace

Symbol symbol_in(const Part& part, const std::string& name, Plan& plan) {
  const auto index =
      static_cast<std::size_t>(std::find(plan.code.begin(), plan.code.end(), part.code) - plan.code.begin());
  if (index == plan.code.size()) plan.code.push_back(part.code);
  return {index, name};
}

void attach_variable(const spec::Buffer& given, std::size_t index, std::vector<UsedPart> parts, Scope& scope,
                     const device::Properties& device, Plan& plan) {
  if (given.module) keep_parts_of(*given.module, parts, scope, device);
  const spec::Text symbol{scope.text(given.symbol.value()), given.symbol->where};
  if (plan.buffers[index].field) index = plan.buffers[index].field->storage;
  const Buffer buffer = plan.buffers[index];
  const std::vector<Symbol> variables = find_variables(symbol, buffer.layout, parts, plan);
  if (variables.size() > 1 && !plan.is_wholly(index, &Buffer::is_input)) {
    refuse_at(symbol.where,
              "{} modules have this variable, so buffer {} can only be an input: with init, and without expect or "
              "mutable; or else name its module",
              variables.size(), buffer.layout.name);
  }
  for (const Buffer& other : plan.buffers) {
    if (other.variable && std::count(variables.begin(), variables.end(), *other.variable) != 0)
      refuse_at(symbol.where, "buffer {} is this variable already", other.layout.name);
  }
  for (const Symbol& variable : variables) {
    const std::size_t holder = variable == variables.front() ? index : add_copy(index, plan.buffers);
    plan.buffers[holder].variable = variable;
    for (const std::size_t field : plan.buffers[holder].fields) plan.buffers[field].variable = variable;
  }
}

}  // namespace cubin::plan
