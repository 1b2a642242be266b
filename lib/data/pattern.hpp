// The positions of wrong elements often reveal the bug: a tail suggests a missing remainder loop, and every 32nd
// element one lane of a warp.
#pragma once

#include "data/element_set.hpp"
#include "numeric/layout.hpp"

namespace cubin::data {

Axes axes_of(const numeric::Layout& layout);

/// Such as "the last 3", "one in every 32, from 31 to 127" or "all within y[5, :]". Empty if nothing stands out.
std::string pattern_of(const ElementSet& set, const numeric::Layout& layout);

}  // namespace cubin::data
