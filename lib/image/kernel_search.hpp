// Finds kernels by the names that people give them.
#pragma once

#include "image/signature.hpp"

namespace cubin::image {

/// Whether `wanted`, a C++ name as find_kernels takes it, fits at all.
bool may_mean(std::string_view wanted, const Signature& actual);

/// The kernels that `wanted` may mean. It is a symbol, or a C++ name that may leave out the parameters, the template
/// arguments and the namespace. Only the closest matches are returned. If there is none, a `*` stands for any text.
std::vector<const Kernel*> find_kernels(const std::vector<Kernel>& kernels, std::string_view wanted);

/// Whether a `*` in the name stands where C++ allows none, so that it can only be a wildcard.
bool is_pattern(std::string_view wanted);

/// The instances of the template that `wanted` names, whatever their arguments.
std::vector<const Kernel*> find_instances(const std::vector<Kernel>& kernels, std::string_view wanted);

/// Whether `wanted` has a name, such as an enumerator, for a template argument that `instance` has a number for.
bool names_a_number(std::string_view wanted, const Kernel& instance);

}  // namespace cubin::image
