// --require-kernel, for both `audit` and `embed`.
#pragma once

#include <set>

#include "names/names.hpp"

namespace cubin::audit {

/// A message for each of the `wanted` names that matches none of the symbols. Those are of one `architecture`, unless
/// that is empty.
std::vector<std::string> missing_kernels(std::span<const std::string> wanted, const std::set<std::string>& symbols,
                                         std::string_view architecture, names::Demangler demangle);

}  // namespace cubin::audit
