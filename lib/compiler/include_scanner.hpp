#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubin::compiler {

struct Include {
  std::string name;
  bool is_quoted = false;
};

/// What a source file may read, told without running the preprocessor.
struct Includes {
  std::vector<Include> named;
  bool has_computed = false;              ///< It has an include whose name comes from a macro.
  std::vector<std::string> macro_values;  ///< The names that its macros are defined as.
};

/// Finds `#include`, `#include_next`, `#embed` and `__has_include`, also where they are commented out.
Includes scan_includes(std::string_view text);

/// Whether the text has a macro for the date or the time, and so compiles to other code each time.
bool tells_time(std::string_view text);

/// Adds the name, if `value` is one in quotes or angle brackets.
void note_macro_value(std::string_view value, std::vector<std::string>& names);

}  // namespace cubin::compiler
