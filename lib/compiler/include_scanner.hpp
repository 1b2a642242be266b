#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubin::compiler {

struct Include {
  std::string name;
  bool is_quoted = false;
};

/// `NAME header` or `NAME(inner) header`: a macro's definition, or its use in an `#include`.
struct Macro {
  std::string name;
  std::optional<std::string> inner;  ///< The parameters, or the arguments.
  std::optional<Include> header;     ///< Empty if it is defined as anything but a header name.
};

/// The files that a source file may include, found without running the preprocessor.
struct Includes {
  std::vector<Include> named;
  std::vector<Macro> computed;  ///< Includes whose name comes from a macro.
  std::vector<Macro> definitions;
};

/// Finds `#include`, `#include_next`, `#embed` and `__has_include`, also where they are commented out.
Includes scan_includes(std::string_view text);

/// Whether the text has a macro for the date or the time, and so compiles to other code each time.
bool uses_date_or_time(std::string_view text);

Macro parse_macro(std::string_view text);

/// The header that `use` names under this definition. Empty unless the definition is a header name with at most one
/// parameter.
std::optional<Include> expand(const Macro& use, const Macro& definition);

}  // namespace cubin::compiler
