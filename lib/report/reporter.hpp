#pragma once

#include "report/best.hpp"
#include "result/result.hpp"

namespace cubin::report {

/// Writes one kind of report. `add` is called for each result as it arrives, and `finish` once at the end.
class Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void add(const Result& result) = 0;

  /// Under --best, after the last result.
  virtual void add_rankings(const std::vector<Ranking>& /*rankings*/) {}

  /// `unfinished` counts the cases that have no result, because the run was cut short.
  virtual void finish(std::size_t unfinished) = 0;
};

}  // namespace cubin::report
