#pragma once

#include "report/reporter.hpp"
#include "support/output_file.hpp"

namespace cubin::report {

/// Writes version 1 of the JSON report. The file is opened at once, so that a bad path is found before any case runs,
/// but appears only when finished.
class JsonReporter final : public Reporter {
 public:
  explicit JsonReporter(std::string path);

  void add(const runner::Result& result) override;
  void finish(std::size_t unfinished) override;

 private:
  OutputFile file_;
  std::string_view separator_ = "\n";
};

}  // namespace cubin::report
