// A coarse picture of where a buffer is wrong. Shared with the device (see numeric/portable.hpp).
#pragma once

#include "numeric/portable.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace cubin::data {

/// Cuts a buffer's last two axes into cells. The matrices of any earlier axes lie on top of each other.
struct MapGrid {
  static constexpr unsigned kMostRows = 16;
  static constexpr unsigned kMostColumns = 32;

  // In elements. A buffer that has no map has no rows.
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  unsigned parts = 1;  ///< 2 if the elements are complex.

  // A cell's sides are powers of two, so that its edges are those of a kernel's tiles.
  unsigned log_height = 0;
  unsigned log_width = 0;
};

/// Which cells have wrong elements, and which have right ones: a word for each row, with a bit for each column.
struct ErrorMap {
  std::uint32_t wrong[MapGrid::kMostRows]{};
  std::uint32_t right[MapGrid::kMostRows]{};

  CUBIN_PORTABLE void add(const MapGrid& grid, std::uint64_t index, bool is_wrong) {
    if (grid.rows == 0) return;
    const std::uint64_t element = index / grid.parts;
    const std::uint64_t row = element / grid.columns % grid.rows;
    (is_wrong ? wrong : right)[row >> grid.log_height] |= 1U << (element % grid.columns >> grid.log_width);
  }

  CUBIN_PORTABLE void merge(const ErrorMap& other) {
    for (unsigned row = 0; row < MapGrid::kMostRows; ++row) {
      wrong[row] |= other.wrong[row];
      right[row] |= other.right[row];
    }
  }
};

}  // namespace cubin::data
// NOLINTEND(modernize-avoid-c-arrays)
