#include "data/pattern.hpp"

#include <algorithm>
#include <bit>

#include "support/format.hpp"

namespace cubin::data {
namespace {

/// The box as a NumPy slice. Empty unless the elements fill it, or it covers at most half of the buffer.
std::string bounding_box(const ElementSet& set, const numeric::Layout& layout) {
  std::vector<std::string> slices;
  std::uint64_t volume = 1;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const std::uint64_t low = set.low[axis];
    const std::uint64_t length = set.high[axis] - low + 1;
    volume *= length;
    if (length == layout.shape[axis]) {
      slices.emplace_back(":");
    } else {
      slices.push_back(length == 1 ? formatted("{}", low) : formatted("{}:{}", low, low + length));
    }
  }
  if (volume != set.count && volume > layout.count / 2) return "";
  return formatted("{} {}[{}]", volume == set.count ? "exactly" : "all within", layout.name, joined(slices, ", "));
}

char mark_at(const ErrorMap& map, std::uint64_t row, std::uint64_t column) {
  if ((map.wrong[row] >> column & 1) == 0) return '.';
  return (map.right[row] >> column & 1) == 0 ? '#' : '+';
}

}  // namespace

Axes axes_of(const numeric::Layout& layout) {
  Axes axes{layout.shape.size()};
  std::copy(layout.shape.begin(), layout.shape.end(), std::begin(axes.sizes));
  return axes;
}

std::string pattern_of(const ElementSet& set, const numeric::Layout& layout) {
  const std::uint64_t count = set.count;
  if (count == 0 || count == layout.count) return "";
  const std::uint64_t first = set.first_few[0].index;
  const bool is_regular = count == 1 || (set.last - first) / set.step + 1 == count;
  const bool is_run = is_regular && set.step <= 1;
  const std::string how_many = count == 1 ? "" : formatted(" {}", count);
  if (is_run && set.last + 1 == layout.count) return "the last" + how_many;
  if (is_run && first == 0) return "the first" + how_many;
  if (count == 1) return "";

  std::string box = bounding_box(set, layout);
  if (layout.shape.size() > 1 && !box.empty()) return box;
  if (is_regular && !is_run && count > 2) return formatted("one in every {}, from {} to {}", set.step, first, set.last);
  return box;
}

MapGrid grid_of(const numeric::Layout& layout, const Rule& rule) {
  std::vector<std::uint64_t> sizes = layout.shape;
  if (rule.is_complex) sizes.pop_back();
  std::erase(sizes, 1);
  if (sizes.size() < 2 || layout.count == 0 || rule.is_unordered) return {};
  const auto log_of_cell = [](std::uint64_t size, unsigned cells) {
    return static_cast<unsigned>(std::bit_width((size - 1) / cells));
  };
  const std::uint64_t rows = sizes[sizes.size() - 2];
  return {rows, sizes.back(), rule.is_complex ? 2U : 1U, log_of_cell(rows, MapGrid::kMostRows),
          log_of_cell(sizes.back(), MapGrid::kMostColumns)};
}

std::string draw(const ErrorMap& map, const MapGrid& grid, const numeric::Layout& layout) {
  if (grid.rows == 0) return "";
  const std::uint64_t height = std::uint64_t{1} << grid.log_height;
  const std::uint64_t width = std::uint64_t{1} << grid.log_width;
  const std::size_t margin = formatted("{}", grid.rows - 1).size();
  std::string lines;
  bool is_uniform = true;
  for (std::uint64_t row = 0; row * height < grid.rows; ++row) {
    lines += formatted("\n{:>{}} ", row * height, margin);
    for (std::uint64_t column = 0; column * width < grid.columns; ++column) {
      lines += mark_at(map, row, column);
      is_uniform &= lines.back() == mark_at(map, 0, 0);
    }
  }
  if (is_uniform) return "";

  constexpr std::uint64_t kCellsPerLabel = 8;
  std::string ruler;
  for (std::uint64_t column = 0; column * width < grid.columns; column += kCellsPerLabel) {
    const std::size_t start = margin + 1 + column;
    if (ruler.size() < start) ruler = formatted("{:<{}}{}", ruler, start, column * width);
  }
  const std::uint64_t matrices = layout.count / grid.parts / grid.rows / grid.columns;
  return formatted("map of {}{}, in cells of {} x {} (# all wrong, + some, . none):\n{}{}", layout.name,
                   matrices == 1 ? "" : formatted("'s {} matrices overlaid", matrices), height, width, ruler, lines);
}

}  // namespace cubin::data
