#include "spec/read_spec.hpp"

#include <array>
#include <filesystem>

#include "diagnostic/suggestion.hpp"
#include "spec/read_parts.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

void flatten(const Json& value, std::size_t axis, std::string_view what, ValueList& list) {
  const bool is_innermost = axis == list.shape.size();
  if (is_innermost ? value.kind == Kind::list : value.kind != Kind::list || value.items.size() != list.shape[axis]) {
    refuse_at(value.where, "the lists in {} are ragged; the first ones have the shape [{}]", what,
              joined(list.shape, ", "));
  }
  if (is_innermost) list.items.push_back(read_formula(value, what));
  for (const Json& item : value.items) flatten(item, axis + 1, what, list);
}

/// Variables, swept values, buffers and lets share one namespace.
class Names {
 public:
  /// `role` is "a variable" or the like. A name may come again in the same role, as it does in a sweep list.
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

/// Runs before the keys are checked, since a later version may have keys that this one does not know.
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
    for (const auto& [name, value] : members(item, "each entry of a sweep list")) {
      names.declare(name, "a swept value");
      settings.emplace(name.value, read_setting(value));
    }
  }
  if (alternatives.empty()) refuse_at(list.where, "the sweep is empty, so there would be no case");
  return alternatives;
}

Sweep read_sweep(const Json& value, Names& names) {
  if (value.kind == Kind::list) return {value.where, {read_sweep_list(value, names)}};
  if (value.kind != Kind::object) refuse_type(value, "sweep", "an object of lists or a list of objects");
  std::map<std::string, std::vector<Settings>> by_name;
  for (const auto& [name, values] : members(value, "sweep")) {
    names.declare(name, "a swept value");
    for (const Json& item : one_or_many(values)) by_name[name.value].push_back({{name.value, read_setting(item)}});
    if (!by_name.contains(name.value))
      refuse_at(name.where, "the sweep has no value for {}, so there would be no case", name.value);
  }
  Sweep sweep{value.where, {}};
  for (auto& entry : by_name) sweep.factors.push_back(std::move(entry.second));
  return sweep;
}

Requirements read_requirements(const Json& value, std::string_view key) {
  const JsonFields fields(value, key, {"sm", "device"});
  Requirements requirements{fields.optional("sm", read_scalar_text), {}};
  if (const Json* const devices = fields.find("device")) {
    for (const Json& item : one_or_many(*devices))
      requirements.devices.push_back(read_choice(item, "device", {"cuda", "hip", "cpu"}));
    if (requirements.devices.empty())
      refuse_at(devices->where, "the list of devices is empty, so no case would ever run");
  }
  return requirements;
}

FindingKinds read_allowed(const Json& value, std::string_view key) {
  constexpr std::array kAllowable{FindingKind::race,      FindingKind::unset,    FindingKind::volatile_use,
                                  FindingKind::dependent, FindingKind::stateful, FindingKind::vacuous};
  std::vector<std::string> names;
  names.reserve(kAllowable.size());
  for (const FindingKind kind : kAllowable) names.emplace_back(name_of(kind));
  FindingKinds allowed;
  for (const Json& item : one_or_many(value))
    allowed.insert(kAllowable.at(index_of_choice(read_text(item, key), key, names)));
  return allowed;
}

std::vector<Buffer> read_buffers(const Json& buffers, Names& names) {
  constexpr std::size_t kMaxBuffers = 4096;
  constexpr std::size_t kMaxFields = 16384;
  if (buffers.keys.size() > kMaxBuffers)
    refuse_at(buffers.where, "there are over {} buffers, which is the limit", kMaxBuffers);
  std::vector<Buffer> all;
  std::size_t fields = 0;
  for (const auto& [name, value] : members(buffers, "buffers")) {
    names.declare(name, "a buffer");
    fields += all.emplace_back(read_buffer(name, value)).fields.size();
    if (fields > kMaxFields) refuse_at(name.where, "the buffers have over {} fields, which is the limit", kMaxFields);
  }
  std::ranges::sort(all, {}, &Buffer::name);
  return all;
}

/// Reads what expressions can name: variables, the sweep, buffers and lets.
void read_declarations(const JsonFields& fields, Spec& spec) {
  Names names;
  if (const Json* const variables = fields.find("vars")) {
    for (const auto& [name, value] : members(*variables, "vars")) {
      names.declare(name, "a variable");
      spec.variables.emplace(name.value, read_formula(value, name.value));
    }
  }
  if (const Json* const sweep = fields.find("sweep")) spec.sweep = read_sweep(*sweep, names);
  if (const Json* const buffers = fields.find("buffers")) spec.buffers = read_buffers(*buffers, names);
  if (const Json* const lets = fields.find("let")) {
    for (const auto& [name, value] : members(*lets, "let")) names.declare(name, "a let");
    read_lets(*lets, spec);
  }
}

bool has_spec_keys(const Json& root) {
  return root.find("module") != nullptr || root.find("buffers") != nullptr || root.find("launches") != nullptr;
}

}  // namespace

Formula read_formula(const Json& value, std::string_view what) {
  if (value.kind == Kind::string) return Formula::parse(value.text, value.where);
  if (value.kind == Kind::boolean) return Formula::parse(read_boolean(value, what) ? "True" : "False", value.where);
  if (value.kind != Kind::number) refuse_type(value, what, "a number or an expression in a string");
  return Formula::literal(value.number, value.where);
}

Located<std::vector<Formula>> read_formulas(const Json& value, std::string_view what) {
  std::vector<Formula> formulas;
  for (const Json& item : one_or_many(value)) formulas.push_back(read_formula(item, what));
  return {std::move(formulas), value.where};
}

ValueList read_value_list(const Json& value, std::string_view what) {
  ValueList list;
  for (const Json* level = &value; level != nullptr && level->kind == Kind::list;) {
    list.shape.push_back(level->items.size());
    level = level->items.empty() ? nullptr : level->items.data();
  }
  flatten(value, 0, what, list);
  return list;
}

std::vector<Text> read_texts(const Json& value, std::string_view what) {
  std::vector<Text> texts;
  for (const Json& item : one_or_many(value)) texts.push_back(read_text(item, what));
  return texts;
}

Spec read_spec(const InputFile& file) {
  const Json root = parse_json(file, JsonLimits::spec);
  check_version(root);
  const JsonFields fields(root, "a spec",
                          {"$schema", "description", "version", "name", "module", "vars", "sweep", "seed", "timeout",
                           "requires", "buffers", "let", "launches", "only", "assert", "allow"});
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
  spec.allowed = fields.optional("allow", read_allowed).value_or(FindingKinds());
  read_declarations(fields, spec);
  spec.only = fields.optional("only", read_formula);
  if (const Json* const launches = fields.find("launches")) read_steps(*launches, spec);
  if (const Json* const assertions = fields.find("assert"))
    spec.assertions = read_formulas(*assertions, "assert").value;
  return spec;
}

FileContents classify(const InputFile& file) {
  try {
    return has_spec_keys(parse_json(file, JsonLimits::spec)) ? FileContents::spec : FileContents::other_json;
  } catch (const Error&) {
    return FileContents::not_json;
  }
}

}  // namespace cubin::spec
