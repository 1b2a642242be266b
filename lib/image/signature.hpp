// What C++ names tell about kernels.
#pragma once

#include <string>
#include <string_view>

#include "image/contents.hpp"

namespace cubin::image {

/// A symbol taken apart. One that is not mangled is all `name`.
struct Signature {
  std::string name;                                    ///< "ops::scale<float>"
  std::optional<std::vector<std::string>> parameters;  ///< {"float*", "float"}

  /// "ops::scale<float>(float*, float)"
  [[nodiscard]] std::string text() const;
};

Signature demangle(const std::string& symbol);

/// Splits a name as a person writes it, with or without its parameter list.
Signature parse_signature(std::string_view text);

/// A spelling in which `const int64_t*` and `long const *`, or `128` and `128u`, are the same.
std::string canonical(std::string_view text);

/// Without the scopes that source cannot name: anonymous namespaces, and the one that nvcc puts static things in.
std::string as_declared(std::string name);

/// For messages: a name of thousands of characters, as CUTLASS has, with `...` for its innermost template arguments.
std::string abbreviated(std::string name);

/// "ops::scale<float, 4>" is "ops::scale", with the arguments "float" and "4".
std::string_view without_template_arguments(std::string_view name);
std::vector<std::string> template_arguments(std::string_view name);

/// Sets the kind of each parameter whose type the kernel's mangled name gives.
void add_mangled_types(Kernel& kernel);

/// Adds what `same_kernel`, from another image of the module, knows of the parameters: PTX has types where machine
/// code has only sizes.
void add_types_from(const Kernel& same_kernel, Kernel& kernel);

}  // namespace cubin::image
