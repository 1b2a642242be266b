#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubin {

/// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_name(std::string_view typed, const std::vector<std::string>& candidates);

/// The end of a message about an unknown name: "; did you mean `block`?" if a candidate is close, or else
/// "; the keys are a, b, c", where `plural` is "keys". Empty if there are no candidates.
std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates, std::string_view plural);

}  // namespace cubin
