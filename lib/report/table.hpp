#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubin::report {

/// Text in columns, each as wide as its widest cell.
class Table {
 public:
  enum class Alignment : std::uint8_t { left, right };

  struct Column {
    std::string heading;
    Alignment alignment = Alignment::left;
  };

  explicit Table(const std::vector<Column>& columns);

  /// One cell for each column.
  void add_row(std::vector<std::string> cells);

  /// Every line starts with `indent`. A column that is empty in every row is left out.
  [[nodiscard]] std::string text(std::string_view indent = "") const;

 private:
  std::vector<Alignment> alignments_;
  std::vector<std::vector<std::string>> rows_;  // The headings are the first.
};

}  // namespace cubin::report
