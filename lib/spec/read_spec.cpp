#include "spec/read_spec.hpp"

#include <filesystem>

#include "spec/fields.hpp"
#include "spec/read_buffer.hpp"
#include "spec/read_launch.hpp"
#include "spec/read_module.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

/// Variables, swept names and buffers share one set of names.
class Names {
 public:
  /// `role` is "a variable" or the like. A list of objects repeats its names, so the same role may come again.
  void declare(const Text& name, std::string_view role) {
    if (!is_identifier(name.value)) {
      refuse_at(name.where, "`{}` cannot name {}: use letters, digits and _, and start with no digit", name.value,
                role);
    }
    if (expr::is_reserved(name.value))
      refuse_at(name.where, "`{}` is reserved in expressions, so it cannot name {}", name.value, role);
    const auto& [earlier_role, where] =
        declared_.try_emplace(name.value, Located<std::string_view>{role, name.where}).first->second;
    if (earlier_role != role)
      refuse_at(name.where, "`{}` already names {}, on line {}", name.value, earlier_role, where.line);
  }

 private:
  std::map<std::string, Located<std::string_view>> declared_;
};

/// Comes first: a later version may have keys that this one does not know.
void check_version(const Json& root) {
  const Json* const version = root.find("version");
  if (version == nullptr) return;
  const std::string text = read_scalar_text(*version, "version").value;
  if (text != "1" && text != "1.0")
    refuse_at(version->where, "this is a version {} spec, but this cubin-tool reads only version 1", text);
}

Setting read_setting(const Json& value) {
  const Text text = read_scalar_text(value, "a swept value");
  return {text.value, value.kind == Kind::string ? std::nullopt : std::optional(value.number), value.where};
}

std::vector<Settings> read_sweep_list(const Json& list, Names& names) {
  std::vector<Settings> alternatives;
  for (const Json& item : list.items) {
    Settings& settings = alternatives.emplace_back();
    for (std::size_t index = 0; index < as_object(item, "each entry of a sweep list").keys.size(); ++index) {
      names.declare(item.keys[index], "a swept value");
      settings.emplace(item.keys[index].value, read_setting(item.items[index]));
    }
  }
  if (alternatives.empty()) refuse_at(list.where, "the sweep is empty, so there would be no case");
  return alternatives;
}

Sweep read_sweep(const Json& value, Names& names) {
  if (value.kind == Kind::list) return {value.where, {read_sweep_list(value, names)}};
  if (value.kind != Kind::object) refuse_form(value, "sweep", "an object of lists or a list of objects");
  std::map<std::string, std::vector<Settings>> by_name;
  for (std::size_t index = 0; index < value.keys.size(); ++index) {
    const Text& name = value.keys[index];
    names.declare(name, "a swept value");
    for (const Json& item : one_or_many(value.items[index]))
      by_name[name.value].push_back({{name.value, read_setting(item)}});
    if (!by_name.contains(name.value))
      refuse_at(name.where, "the sweep has no value for {}, so there would be no case", name.value);
  }
  Sweep sweep{value.where, {}};
  for (auto& entry : by_name) sweep.factors.push_back(std::move(entry.second));
  return sweep;
}

Requirements read_requirements(const Json& value, std::string_view key) {
  const Fields fields(value, key, {"sm", "device"});
  Requirements requirements{fields.optional("sm", read_scalar_text), {}};
  if (const Json* const devices = fields.find("device")) {
    for (const Json& item : one_or_many(*devices))
      requirements.devices.push_back(read_choice(item, "device", {"cuda", "hip", "cpu"}));
    if (requirements.devices.empty())
      refuse_at(devices->where, "the list of devices is empty, so no case would ever run");
  }
  return requirements;
}

void read_named_things(const Fields& fields, Spec& spec) {
  Names names;
  if (const Json* const variables = fields.find("vars")) {
    for (std::size_t index = 0; index < as_object(*variables, "vars").keys.size(); ++index) {
      const Text& name = variables->keys[index];
      names.declare(name, "a variable");
      spec.variables.emplace(name.value, read_formula(variables->items[index], name.value));
    }
  }
  if (const Json* const sweep = fields.find("sweep")) spec.sweep = read_sweep(*sweep, names);
  if (const Json* const buffers = fields.find("buffers")) {
    constexpr std::size_t kMaxBuffers = 4096;
    if (buffers->keys.size() > kMaxBuffers)
      refuse_at(buffers->where, "there are over {} buffers, which is the limit", kMaxBuffers);
    for (std::size_t index = 0; index < as_object(*buffers, "buffers").keys.size(); ++index) {
      names.declare(buffers->keys[index], "a buffer");
      spec.buffers.push_back(read_buffer(buffers->keys[index], buffers->items[index]));
    }
  }
  std::sort(spec.buffers.begin(), spec.buffers.end(), [](const Buffer& a, const Buffer& b) { return a.name < b.name; });
}

bool has_spec_keys(const Json& root) {
  return root.find("module") != nullptr || root.find("buffers") != nullptr || root.find("launches") != nullptr;
}

}  // namespace

Spec read_spec(const InputFile& file) {
  const Json root = parse_json(file);
  check_version(root);
  const Fields fields(root, "a spec",
                      {"$schema", "description", "version", "name", "module", "vars", "sweep", "seed", "timeout",
                       "requires", "buffers", "launches", "assert"});
  if (!has_spec_keys(root)) refuse_at(root.where, "this is not a launch spec: it has no module, buffers or launches");

  Spec spec;
  spec.path = file.path();
  const std::optional<Text> name = fields.optional("name", read_text);
  if (name && name->value.empty()) refuse_at(name->where, "the name is empty");
  spec.name = name ? name->value : std::filesystem::path(file.path()).stem().string();
  spec.module = fields.optional("module", read_module);
  spec.seed = fields.optional("seed", read_formula);
  spec.timeout = fields.optional("timeout", read_formula);
  spec.requirements = fields.optional("requires", read_requirements).value_or(Requirements());
  read_named_things(fields, spec);
  if (const Json* const launches = fields.find("launches")) {
    for (const Json& launch : as_list(*launches, "launches")) spec.launches.push_back(read_launch(launch, spec.module));
  }
  if (const Json* const assertions = fields.find("assert"))
    spec.assertions = read_formulas(*assertions, "assert").value;
  return spec;
}

FileContents classify(const InputFile& file) {
  try {
    return has_spec_keys(parse_json(file)) ? FileContents::spec : FileContents::other_json;
  } catch (const Error&) {
    return FileContents::not_json;
  }
}

}  // namespace cubin::spec
