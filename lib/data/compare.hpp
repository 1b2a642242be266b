// Compares buffer contents on the host, on all cores.
#pragma once

#include "data/comparison.hpp"
#include "data/fill.hpp"

namespace cubin::data {

/// What a buffer should hold after the launches.
struct Expectation {
  Bytes values;
  std::optional<Mask> selected;  ///< Only these elements have a value.
};

/// Without an expectation, no element is selected. Without results, as in a dry run, the expected values are used.
Comparison compare(const expr::BufferView& buffer, const Rule& rule, const Expectation* expectation);

/// The elements whose bits differ.
ElementSet find_changes(const numeric::Layout& layout, ByteView before, ByteView after);

/// The elements whose bits are the same. Empty if there are none.
Mask find_unchanged(const numeric::Layout& layout, ByteView before, ByteView after);

}  // namespace cubin::data
