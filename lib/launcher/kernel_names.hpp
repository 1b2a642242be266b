// C++ names of kernels, by the C++ runtime's own demangler.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace cubin::detail {

/// "ops::scale<float>(float*, float)". A symbol that is not mangled stays as it is.
std::string readable_name(const std::string& symbol);

/// The symbols that `wanted` is the readable name of. It may leave out the parameters, and spaces do not matter.
std::vector<std::string> symbols_named(const std::string& wanted, std::span<const std::string> symbols);

/// A line for each, up to a limit.
std::string listing_of(std::span<const std::string> symbols);

}  // namespace cubin::detail
