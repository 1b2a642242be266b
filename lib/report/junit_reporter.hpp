#pragma once

#include "report/reporter.hpp"
#include "report/tally.hpp"
#include "support/output_file.hpp"

namespace cubin::report {

/// Writes JUnit's XML, with a suite for each spec. The file is opened at once, but appears only when finished.
class JunitReporter final : public Reporter {
 public:
  explicit JunitReporter(std::string path) : file_(std::move(path)) {}

  void add(const Result& result) override;
  void finish(std::size_t unfinished) override;

 private:
  /// A suite, or the whole run. Its counts come first in the XML, so its cases' text is held back until they are known.
  struct Group {
    std::string name;
    Tally tally{};
    double seconds = 0;
    std::string text{};

    [[nodiscard]] std::string attributes() const;
  };

  OutputFile file_;
  Group all_{"cubin-tool"};
  std::vector<Group> suites_;
};

}  // namespace cubin::report
