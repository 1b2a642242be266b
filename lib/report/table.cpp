#include "report/table.hpp"

#include <algorithm>
#include <utility>

#include "report/terminal.hpp"

namespace cubin::report {

Table::Table(const std::vector<Column>& columns) : rows_(1) {
  for (const Column& column : columns) {
    alignments_.push_back(column.alignment);
    rows_.front().push_back(column.heading);
  }
}

void Table::add_row(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable_name(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text(std::string_view indent) const {
  std::vector<std::size_t> widths(alignments_.size());
  for (std::size_t column = 0; column < widths.size(); ++column) {
    for (std::size_t row = 1; row < rows_.size(); ++row)
      widths[column] = std::max(widths[column], rows_[row].at(column).size());
    if (widths[column] != 0) widths[column] = std::max(widths[column], rows_.front()[column].size());
  }

  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    text += indent;
    std::size_t pending_spaces = 0;  // Written only before more text, so that no line ends in spaces.
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::size_t padding = widths[column] - row[column].size();
      const bool is_right = alignments_[column] == Alignment::right;
      if (is_right) pending_spaces += padding;
      if (!row[column].empty()) text.append(std::exchange(pending_spaces, 0), ' ').append(row[column]);
      pending_spaces += (is_right ? 0 : padding) + 2;
    }
    text += '\n';
  }
  return text;
}

}  // namespace cubin::report
