#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostic/location.hpp"

namespace cubin {

/// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_name(std::string_view typed, const std::vector<std::string>& candidates);

/// The end of a message about an unknown name: "; did you mean `block`?" if a candidate is close, or else
/// "; the keys are a, b, c", where `plural` is "keys". Empty if there are no candidates.
std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates, std::string_view plural);

/// The same for a kernel's name, but with no list if there are many: a few of a library's thousands would not help.
std::string kernel_suggestion(std::string_view typed, const std::set<std::string>& kernels);

/// The text's position among the choices, in any letter case. Refuses any other text, calling it `what`.
std::size_t index_of_choice(const Located<std::string>& text, std::string_view what,
                            const std::vector<std::string>& choices);

}  // namespace cubin
