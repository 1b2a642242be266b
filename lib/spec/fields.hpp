// Typed access to JSON values. Whatever has the wrong form is refused at its position.
#pragma once

#include <initializer_list>

#include "spec/json.hpp"
#include "spec/spec.hpp"

namespace cubin::spec {

/// An object whose keys have been checked. `what` names it in messages: "a launch".
class Fields {
 public:
  Fields(const Json& object, std::string_view what, std::initializer_list<std::string_view> allowed_keys);

  [[nodiscard]] const Json* find(std::string_view key) const { return object_.find(key); }
  [[nodiscard]] const Json& require(std::string_view key) const;

  /// What `read(value, key)` makes of the key's value, if the key is there.
  template <typename Read>
  [[nodiscard]] auto optional(std::string_view key, const Read& read) const {
    const Json* const value = find(key);
    return value != nullptr ? std::optional(read(*value, key)) : std::nullopt;
  }

  template <typename Read>
  [[nodiscard]] auto required(std::string_view key, const Read& read) const {
    return read(require(key), key);
  }

 private:
  const Json& object_;
  std::string_view what_;
};

// In each of these, `what` names the value in messages; it is usually its key.

/// Refuses `value`, which should have been `wanted`: "a number".
[[noreturn]] void refuse_form(const Json& value, std::string_view what, std::string_view wanted);

const Json& as_object(const Json& value, std::string_view what);
const std::vector<Json>& as_list(const Json& value, std::string_view what);

/// A list's items, or else the value alone.
std::span<const Json> one_or_many(const Json& value);

bool read_boolean(const Json& value, std::string_view what);
Text read_text(const Json& value, std::string_view what);

/// Text, or a number or boolean as it is spelled.
Text read_scalar_text(const Json& value, std::string_view what);

/// A string that must be one of the choices, in any letter case.
std::string read_choice(const Json& value, std::string_view what, const std::vector<std::string>& choices);

/// A number, a boolean, or an expression in a string.
Formula read_formula(const Json& value, std::string_view what);

/// One formula, or a list of them.
Located<std::vector<Formula>> read_formulas(const Json& value, std::string_view what);

/// One formula, or a rectangular nest of lists.
ValueList read_value_list(const Json& value, std::string_view what);

}  // namespace cubin::spec
