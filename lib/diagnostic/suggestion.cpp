#include "diagnostic/suggestion.hpp"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <span>

#include "support/format.hpp"

namespace cubin {

std::optional<std::string> closest_name(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongest = 256;  // Edit distance takes quadratic time.
  if (typed.size() > kLongest) return std::nullopt;
  // A third of the name may be wrong. Names of four or more letters are allowed at least two edits: a swap.
  const auto allowed = static_cast<unsigned>(typed.size() < 4 ? typed.size() / 3 : std::max(2UL, typed.size() / 3));
  const std::string lower = llvm::StringRef(typed).lower();
  unsigned best = allowed + 1;
  std::optional<std::string> closest;
  for (const std::string& candidate : candidates) {
    const unsigned distance = llvm::StringRef(lower).edit_distance(llvm::StringRef(candidate).lower(), true, best);
    if (distance < best) {
      best = distance;
      closest = candidate;
    }
  }
  return closest;
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates, std::string_view plural) {
  constexpr std::size_t kMaxListed = 24;
  if (candidates.empty()) return "";
  if (const auto closest = closest_name(typed, candidates)) return formatted("; did you mean `{}`?", *closest);
  return formatted("; the {} are {}", plural, joined_up_to(kMaxListed, candidates, ", "));
}

std::string kernel_suggestion(std::string_view typed, const std::set<std::string>& kernels) {
  constexpr std::size_t kMaxListed = 20;
  const std::vector<std::string> names(kernels.begin(), kernels.end());
  return names.size() <= kMaxListed || closest_name(typed, names) ? suggestion(typed, names, "kernels") : "";
}

std::size_t index_of_choice(const Located<std::string>& text, std::string_view what,
                            const std::vector<std::string>& choices) {
  const std::string lower = llvm::StringRef(text.value).lower();
  const auto found = std::find(choices.begin(), choices.end(), lower);
  if (found == choices.end())
    refuse_at(text.where, "{} cannot be `{}`{}", what, text.value, suggestion(lower, choices, "choices"));
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace cubin
