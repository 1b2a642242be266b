#pragma once

#include <map>
#include <set>

#include "report/reporter.hpp"
#include "report/tally.hpp"
#include "report/terminal.hpp"
#include "report/timing_table.hpp"

namespace cubin::report {

/// Prints a line for each case, with its problems and warnings under it, and then a summary. An error that kept a case
/// from running at all goes to standard error.
class ConsoleReporter final : public Reporter {
 public:
  struct Options {
    std::FILE* stream = stdout;
    bool launches = true;              ///< False when cases are only checked.
    std::vector<std::string> command;  ///< The command that reruns a case, without its spec and --filter.
  };

  explicit ConsoleReporter(Options options) : options_(std::move(options)), out_(options_.stream), errors_(stderr) {}

  void add(const Result& result) override;
  void add_rankings(const std::vector<Ranking>& rankings) override { best_table_ = table_of(rankings); }
  void finish(std::size_t unfinished) override;

 private:
  [[nodiscard]] std::string status_line(const Result& result) const;
  [[nodiscard]] std::string details(const Result& result) const;
  void write_diagnostics(const Result& result);
  void write_notes();

  Options options_;
  Terminal out_;
  Terminal errors_;
  Tally tally_;
  TimingTable timings_;
  std::string best_table_;
  std::size_t warnings_ = 0;
  std::set<std::string> devices_;
  std::string spec_;
  std::set<std::string> diagnostics_;
  std::map<std::string, std::vector<std::string>> notes_;  // The cases that each is about.
};

}  // namespace cubin::report
