#pragma once

#include "json/write.hpp"
#include "report/reporter.hpp"

namespace cubin::report {

/// Writes version 1 of the JSON report. The file is opened at once, so that a bad path is found before any case runs,
/// but appears only when finished.
class JsonReporter final : public Reporter {
 public:
  explicit JsonReporter(std::string path) : file_(std::move(path)) {}

  void add(const Result& result) override;
  void add_rankings(const std::vector<Ranking>& rankings) override;
  void finish(std::size_t unfinished) override;

 private:
  OutputFile file_;
  JsonListWriter cases_{file_, /*version=*/1, "cases"};
};

}  // namespace cubin::report
