#include "spec/fields.hpp"

#include "diagnostic/suggestion.hpp"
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

}  // namespace

Fields::Fields(const Json& object, std::string_view what, std::initializer_list<std::string_view> allowed_keys)
    : object_(as_object(object, what)), what_(what) {
  for (const auto& [key, where] : object.keys) {
    if (std::find(allowed_keys.begin(), allowed_keys.end(), key) != allowed_keys.end()) continue;
    const std::vector<std::string> known(allowed_keys.begin(), allowed_keys.end());
    refuse_at(where, "unknown key `{}` in {}{}", key, what, suggestion(key, known, "keys"));
  }
}

const Json& Fields::require(std::string_view key) const {
  const Json* const value = find(key);
  if (value == nullptr) refuse_at(object_.where, "{} needs the key `{}`", what_, key);
  return *value;
}

void refuse_form(const Json& value, std::string_view what, std::string_view wanted) {
  constexpr std::array kKindNames{"null", "a boolean", "a number", "a string", "a list", "an object"};
  refuse_at(value.where, "{} must be {}, but this is {}", what, wanted,
            kKindNames.at(static_cast<std::size_t>(value.kind)));
}

const Json& as_object(const Json& value, std::string_view what) {
  if (value.kind != Kind::object) refuse_form(value, what, "an object");
  return value;
}

const std::vector<Json>& as_list(const Json& value, std::string_view what) {
  if (value.kind != Kind::list) refuse_form(value, what, "a list");
  return value.items;
}

std::span<const Json> one_or_many(const Json& value) {
  return value.kind == Kind::list ? std::span(value.items) : std::span(&value, 1);
}

bool read_boolean(const Json& value, std::string_view what) {
  if (value.kind != Kind::boolean) refuse_form(value, what, "true or false");
  return value.text == "true";
}

Text read_text(const Json& value, std::string_view what) {
  if (value.kind != Kind::string) refuse_form(value, what, "a string");
  return {value.text, value.where};
}

Text read_scalar_text(const Json& value, std::string_view what) {
  if (value.kind == Kind::number || value.kind == Kind::boolean) return {value.text, value.where};
  if (value.kind != Kind::string) refuse_form(value, what, "a number or a string");
  return read_text(value, what);
}

std::string read_choice(const Json& value, std::string_view what, const std::vector<std::string>& choices) {
  std::string choice = lowercase(read_text(value, what).value);
  if (std::find(choices.begin(), choices.end(), choice) == choices.end()) {
    refuse_at(value.where, "{} cannot be `{}`{}", what, value.text, suggestion(choice, choices, "choices"));
  }
  return choice;
}

Formula read_formula(const Json& value, std::string_view what) {
  if (value.kind == Kind::string) return Formula::parse(value.text, value.where);
  if (value.kind == Kind::boolean) return Formula::parse(read_boolean(value, what) ? "True" : "False", value.where);
  if (value.kind != Kind::number) refuse_form(value, what, "a number or an expression in a string");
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

}  // namespace cubin::spec
