#pragma once

#include <span>
#include <string>
#include <vector>

namespace cubin {

/// A rule for Make and Ninja that says what `target` is made from. Refuses a name that Make would misread.
std::string dependency_rule(const std::string& target, std::span<const std::string> prerequisites);

/// An empty rule for each, so that Make goes on after one is renamed or removed. A name with `=` or `%` gets none.
std::string empty_rules(std::span<const std::string> prerequisites);

/// The prerequisites of the first rule in a depfile that a compiler wrote.
std::vector<std::string> prerequisites_in(std::string_view rules);

}  // namespace cubin
