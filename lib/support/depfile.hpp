#pragma once

#include <span>
#include <string>

namespace cubin {

/// A rule for Make and Ninja that says what `target` is made from.
std::string dependency_rule(const std::string& target, std::span<const std::string> prerequisites);

}  // namespace cubin
