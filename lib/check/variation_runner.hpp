// Runs a case that has passed in the ways that variations.hpp lists.
//
// A fault or a hang spoils the process. Where that is not the end of the case, Result::resume_at has a new process go
// on: with the next variation if the problem did not count, or else to trace an illegal address to its buffer.
#pragma once

#include "check/plan_run.hpp"
#include "check/variations.hpp"

namespace cubin::check {

struct VariationRunner {
  const PlanRunner& runner;
  Watchdog& watchdog;
  Result& result;
  bool is_thorough = true;  ///< Otherwise only the orders are run, for --deterministic.

  /// Sees each run that has a verdict, and may add problems to it.
  std::function<void(const Variation&, Judged&)> inspect{};

  /// Stops at the first problem. `left` is what the ordinary run left, for the variation that keeps variables.
  void run(const ModuleState& left);

  /// Goes on from Result::resume_at.
  void resume();

 private:
  void run_from(std::size_t first, const ModuleState& left);
  [[nodiscard]] bool applies(const Variation& variation) const;
  [[nodiscard]] std::vector<Finding> find_problems(const Variation& variation, const Setup& setup, Watchdog& guard);
  void attempt(std::size_t index, const ModuleState& left);
  void add_new_warnings(const Variation& variation, const std::vector<Finding>& warnings);
  void mark_found(const Variation& variation, Finding& finding, Result& into) const;
  [[nodiscard]] std::string_view option() const { return is_thorough ? "--thorough" : "--deterministic"; }
  void report(const Variation& variation, std::vector<Finding> problems, bool counts, Result& into) const;
  void trace(const Variation& variation);
};

}  // namespace cubin::check
