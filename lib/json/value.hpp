// Parsed JSON. Every value and key knows its line and column, so that an error can point at it.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnostic/location.hpp"
#include "numeric/number.hpp"
#include "support/input_file.hpp"

namespace cubin {

struct Json {
  enum class Kind : std::uint8_t { null, boolean, number, string, list, object };

  Kind kind = Kind::null;
  Location where{};
  std::string text{};                        ///< A string's contents, or any other scalar as it was written.
  numeric::Number number{};                  ///< Booleans are 0 and 1. Integers are exact, also beyond 64 bits.
  std::vector<Json> items{};                 ///< A list's items, or an object's values.
  std::vector<Located<std::string>> keys{};  ///< An object's keys, in the order of `items`.

  /// Returns an object's value for the key, or null.
  [[nodiscard]] const Json* find(std::string_view key) const;
};

/// The size limits for a spec keep its plan within about 2 GiB of memory.
enum class JsonLimits : std::uint8_t { spec, none };

/// Parses a file that a person may have edited: it may have comments, trailing commas and a byte-order mark, and may be
/// UTF-16. A repeated key is an error.
Json parse_json(const InputFile& file, JsonLimits limits);

/// Parses standard JSON of any size, as programs write it. If a key is repeated, its last value counts. Errors use
/// `name` in place of a path.
Json parse_strict_json(const std::string& name, std::string_view text);

/// The same for a document that is too large to keep: the items of the root's list `key` go to `take`, one at a time,
/// and not into the result.
Json parse_strict_json(const std::string& name, std::string_view text, std::string_view key,
                       const std::function<void(const Json&)>& take);

/// The same for a large object, of which only the wanted members are kept. Those are held to a spec's limits.
Json parse_some_members(const std::string& name, std::string_view text,
                        const std::function<bool(const std::string& key)>& is_wanted);

// The rest gives typed access. A value of the wrong type is an error at its location, and `what` is the message's name
// for the value: usually its key, or else a phrase such as "a launch".

/// Throws the error for a value that should have been `wanted`, such as "a number".
[[noreturn]] void refuse_type(const Json& value, std::string_view what, std::string_view wanted);

const std::vector<Json>& as_list(const Json& value, std::string_view what);
std::vector<std::pair<const Located<std::string>&, const Json&>> members(const Json& object, std::string_view what);

/// Returns a list's items. Any other value counts as a list of one.
std::span<const Json> one_or_many(const Json& value);

bool read_boolean(const Json& value, std::string_view what);
Located<std::string> read_text(const Json& value, std::string_view what);
std::vector<std::string> read_string_list(const Json& value, std::string_view what);

/// Reads a string, or the text of a number or boolean.
Located<std::string> read_scalar_text(const Json& value, std::string_view what);

/// Reads a string that must be one of the choices, in any letter case.
std::string read_choice(const Json& value, std::string_view what, const std::vector<std::string>& choices);

/// Reads an object by key.
class JsonFields {
 public:
  /// Allows any keys.
  JsonFields(const Json& object, std::string_view what);
  JsonFields(const Json& object, std::string_view what, std::initializer_list<std::string_view> allowed_keys);

  [[nodiscard]] const Json* find(std::string_view key) const { return object_.find(key); }
  [[nodiscard]] const Json& require(std::string_view key) const;

  /// Returns `read(value, key)`, or nullopt if the key is absent.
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

}  // namespace cubin
