// JSON in which every value and key knows where it stands.
#pragma once

#include <string>
#include <vector>

#include "diagnostic/location.hpp"
#include "numeric/number.hpp"
#include "support/input_file.hpp"

namespace cubin::spec {

struct Json {
  enum class Kind : std::uint8_t { null, boolean, number, string, list, object };

  Kind kind = Kind::null;
  Location where{};
  std::string text{};                        ///< A string's contents, or how a number or boolean is spelled.
  numeric::Number number{};                  ///< Booleans are 0 and 1. Integers are exact.
  std::vector<Json> items{};                 ///< A list's items, or an object's values.
  std::vector<Located<std::string>> keys{};  ///< An object's keys, in the order of `items`.

  /// An object's value for the key, or null.
  [[nodiscard]] const Json* find(std::string_view key) const;
};

/// Whether the limits on a spec's size hold. They are what keeps its plan within about 2 GiB.
enum class Size : std::uint8_t { limited, any };

/// Accepts comments, trailing commas, a byte-order mark and UTF-16. Refuses a repeated key.
Json parse_json(const InputFile& file, Size size = Size::limited);

}  // namespace cubin::spec
