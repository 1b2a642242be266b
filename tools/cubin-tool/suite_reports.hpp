#pragma once

#include <exception>
#include <memory>

#include "report/reporter.hpp"
#include "report/terminal.hpp"
#include "suite.hpp"

namespace cubin::tool {

/// All the reports of a run. If one fails, as standard output does under `| head`, the others still
/// get what has finished.
class SuiteReports {
 public:
  SuiteReports(const SuiteOptions& options, const SuiteAction& action, const std::vector<Job>& jobs);

  void show_running(std::size_t index, std::string_view name) { progress_.show(index, name); }
  void add(const Result& result);
  void add_rankings(const std::vector<report::Ranking>& rankings);

  /// Throws the first error of any report.
  void finish(bool may_replace_baseline);

 private:
  template <typename Step>
  void for_each_report(const Step& step);

  std::vector<std::unique_ptr<report::Reporter>> reporters_;
  const report::Reporter* next_baseline_ = nullptr;
  report::Progress progress_;
  std::size_t unfinished_;
  std::exception_ptr error_;
};

}  // namespace cubin::tool
