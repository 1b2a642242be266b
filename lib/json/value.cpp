#include "json/value.hpp"

#include "diagnostic/suggestion.hpp"
#include "support/text.hpp"

namespace cubin {

const Json* Json::find(std::string_view key) const {
  for (std::size_t index = keys.size(); index-- > 0;) {
    if (keys[index].value == key) return &items[index];
  }
  return nullptr;
}

void refuse_type(const Json& value, std::string_view what, std::string_view wanted) {
  constexpr std::array kKindNames{"null", "a boolean", "a number", "a string", "a list", "an object"};
  refuse_at(value.where, "{} must be {}, but this is {}", what, wanted,
            kKindNames.at(static_cast<std::size_t>(value.kind)));
}

const std::vector<Json>& as_list(const Json& value, std::string_view what) {
  if (value.kind != Json::Kind::list) refuse_type(value, what, "a list");
  return value.items;
}

std::vector<std::pair<const Located<std::string>&, const Json&>> members(const Json& object, std::string_view what) {
  if (object.kind != Json::Kind::object) refuse_type(object, what, "an object");
  std::vector<std::pair<const Located<std::string>&, const Json&>> pairs;
  pairs.reserve(object.keys.size());
  for (const Located<std::string>& key : object.keys) pairs.emplace_back(key, object.items[pairs.size()]);
  return pairs;
}

std::span<const Json> one_or_many(const Json& value) {
  return value.kind == Json::Kind::list ? std::span(value.items) : std::span(&value, 1);
}

bool read_boolean(const Json& value, std::string_view what) {
  if (value.kind != Json::Kind::boolean) refuse_type(value, what, "true or false");
  return value.text == "true";
}

Located<std::string> read_text(const Json& value, std::string_view what) {
  if (value.kind != Json::Kind::string) refuse_type(value, what, "a string");
  return {value.text, value.where};
}

std::vector<std::string> read_string_list(const Json& value, std::string_view what) {
  const std::string each = formatted("each item of {}", what);
  std::vector<std::string> strings;
  for (const Json& item : as_list(value, what)) strings.push_back(read_text(item, each).value);
  return strings;
}

Located<std::string> read_scalar_text(const Json& value, std::string_view what) {
  if (value.kind == Json::Kind::number || value.kind == Json::Kind::boolean) return {value.text, value.where};
  if (value.kind != Json::Kind::string) refuse_type(value, what, "a number or a string");
  return read_text(value, what);
}

std::string read_choice(const Json& value, std::string_view what, const std::vector<std::string>& choices) {
  return choices[index_of_choice(read_text(value, what), what, choices)];
}

JsonFields::JsonFields(const Json& object, std::string_view what) : object_(object), what_(what) {
  if (object.kind != Json::Kind::object) refuse_type(object, what, "an object");
}

JsonFields::JsonFields(const Json& object, std::string_view what, std::initializer_list<std::string_view> allowed_keys)
    : JsonFields(object, what) {
  for (const auto& [key, where] : object.keys) {
    if (std::find(allowed_keys.begin(), allowed_keys.end(), key) != allowed_keys.end()) continue;
    const std::vector<std::string> known(allowed_keys.begin(), allowed_keys.end());
    refuse_at(where, "unknown key `{}` in {}{}", key, what, suggestion(key, known, "keys"));
  }
}

const Json& JsonFields::require(std::string_view key) const {
  const Json* const value = find(key);
  if (value == nullptr) refuse_at(object_.where, "{} needs the key `{}`", what_, key);
  return *value;
}

}  // namespace cubin
