#pragma once

#include "report/table.hpp"
#include "result/result.hpp"

namespace cubin::report {

/// A time or a rate, for a table. Empty for 0.
std::string figure(double value);

/// What `bench` prints: a row for each timing of each case.
class TimingTable {
 public:
  TimingTable();

  void add(const Result& result);

  /// Empty if there was no timing.
  [[nodiscard]] std::string text() const { return is_empty_ ? "" : table_.text(); }

 private:
  Table table_;
  bool is_empty_ = true;
};

}  // namespace cubin::report
