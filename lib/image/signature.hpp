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

/// Sets the kind of each parameter whose type the kernel's mangled name gives.
void add_mangled_types(Kernel& kernel);

/// Adds what `same_kernel`, from another image of the module, knows of the parameters: PTX has types where machine
/// code has only sizes.
void add_types_from(const Kernel& same_kernel, Kernel& kernel);

/// Whether `wanted`, a C++ name as find_kernels takes it, fits at all.
bool may_mean(std::string_view wanted, const Signature& actual);

/// The kernels that `wanted` may mean. It is a symbol, or a C++ name that may leave out the parameters, the template
/// arguments and the namespace. Only the closest matches are returned.
std::vector<const Kernel*> find_kernels(const std::vector<Kernel>& kernels, std::string_view wanted);

}  // namespace cubin::image
