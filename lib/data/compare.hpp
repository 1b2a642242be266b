// Compares buffer contents on the host, on all cores.
#pragma once

#include "data/fill.hpp"
#include "data/survey.hpp"

namespace cubin::data {

/// What a buffer should hold after the launches.
struct Expectation {
  Bytes values;
  std::optional<Flags> selected;  ///< Only these elements have a value.
};

/// Without an expectation, no element is selected. Without final contents, the expected ones stand in.
Survey survey(const expr::BufferView& buffer, const Rule& rule, const Expectation* expectation);

/// The elements whose bits differ.
ElementSet find_changes(const numeric::Layout& layout, ByteView before, ByteView after);

/// The elements whose bits are the same. Empty if there are none.
Flags find_unchanged(const numeric::Layout& layout, ByteView before, ByteView after);

}  // namespace cubin::data
