// Unrolls the loops in a spec's `launches`.
#pragma once

#include <functional>
#include <utility>

#include "plan/scope.hpp"

namespace cubin::plan {

/// Calls `visit` for each launch, fill and copy in the order that they run, with the loop variables set in the scope.
/// An error gains the iteration. Refuses loops that are too long.
void for_each_step(const spec::Spec& spec, Scope& scope, const std::function<void(const spec::Step&)>& visit);

/// "s=3, t=0". Empty outside loops.
std::string describe_iteration(Scope& scope);

/// The error, with a line that names the iteration if there is one.
Error in_iteration(const Error& error, Scope& scope);

/// A part of a launch, which is computed again only when a loop variable that it read has changed. Most parts read
/// none, so planning a long loop costs little more than evaluating what varies.
template <typename Value>
class Hoisted {
 public:
  template <typename Compute>
  const Value& get(Scope& scope, const Compute& compute) {
    const auto [variables, were_read] = scope.iteration();
    if (!value_ || has_changed(variables)) {
      const auto read_before = std::exchange(were_read, {});
      value_.emplace(compute());
      reads_ = std::exchange(were_read, read_before);
      computed_for_ = variables;
    }
    were_read |= reads_;  // For a Hoisted around this one.
    return *value_;
  }

 private:
  [[nodiscard]] bool has_changed(const std::vector<expr::LoopVariable>& variables) const {
    for (std::size_t depth = 0; depth < variables.size(); ++depth) {
      if (reads_[depth] && variables[depth].value != computed_for_[depth].value) return true;
    }
    return false;
  }

  std::optional<Value> value_;
  std::bitset<spec::kMaxLoopDepth> reads_;
  std::vector<expr::LoopVariable> computed_for_;
};

}  // namespace cubin::plan
