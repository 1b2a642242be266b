// The positions of wrong elements often reveal the bug: a tail suggests a missing remainder loop, and every 32nd
// element one lane of a warp.
#pragma once

#include "data/comparison.hpp"
#include "numeric/layout.hpp"

namespace cubin::data {

Axes axes_of(const numeric::Layout& layout);

/// Such as "the last 3", "one in every 32, from 31 to 127" or "all within y[5, :]". Empty if nothing stands out.
std::string pattern_of(const ElementSet& set, const numeric::Layout& layout);

/// Axes of size 1 do not count. A buffer with fewer than two others has no map, nor has one in any order.
MapGrid grid_of(const numeric::Layout& layout, const Rule& rule);

/// A legend and the map, in several lines. Empty if all its cells would look the same.
std::string draw(const ErrorMap& map, const MapGrid& grid, const numeric::Layout& layout);

}  // namespace cubin::data
