#include <set>

#include "spec/read_parts.hpp"

namespace cubin::spec {
namespace {

Let read_let(const Text& name, const Json& value) {
  const std::string what = formatted("let {}", name.value);
  if (value.kind != Json::Kind::object) return {name.value, name.where, read_formula(value, what)};
  const JsonFields fields(value, what, {"value", "shape", "type"});
  return {name.value, name.where, fields.required("value", read_formula), fields.optional("type", read_text),
          fields.optional("shape", read_formulas)};
}

/// A let that is only arithmetic on variables becomes a variable, so that shapes and arguments can use it too.
void turn_constants_into_variables(Spec& spec) {
  std::set<std::string> remaining;
  for (const Let& let : spec.lets) remaining.insert(let.name);
  const auto is_remaining = [&](const std::string& name) { return remaining.contains(name); };
  const auto move_if_constant = [&](const Let& let) {
    if (let.type || let.shape || !let.value.is_arithmetic()) return false;
    const std::vector<std::string> names = let.value.free_names();
    if (std::any_of(names.begin(), names.end(), is_remaining)) return false;
    spec.variables.emplace(let.name, let.value);
    remaining.erase(let.name);
    return true;
  };
  while (std::erase_if(spec.lets, move_if_constant) != 0) continue;
}

}  // namespace

void read_lets(const Json& value, Spec& spec) {
  constexpr std::size_t kMaxLets = 1024;
  if (value.keys.size() > kMaxLets) refuse_at(value.where, "there are over {} lets, which is the limit", kMaxLets);
  for (const auto& [name, given] : members(value, "let")) spec.lets.push_back(read_let(name, given));
  turn_constants_into_variables(spec);
}

}  // namespace cubin::spec
