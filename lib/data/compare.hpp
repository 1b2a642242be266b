// Counts and locates what is wrong in a buffer. Putting it into words is the runner's job.
#pragma once

#include "data/element_set.hpp"
#include "data/fill.hpp"
#include "numeric/tolerance.hpp"

namespace cubin::data {

/// What a buffer should hold after the launches.
struct Expectation {
  Bytes values;
  std::optional<Flags> selected;  ///< Only these elements have a value.
  numeric::Tolerance tolerance;

  [[nodiscard]] bool covers(std::uint64_t index) const { return !selected || (*selected)[index] != 0; }
};

struct Comparison {
  explicit Comparison(const numeric::Layout& layout) : unwritten(layout), wrong(layout) {}

  std::uint64_t expected_count = 0;
  ElementSet unwritten;
  ElementSet wrong;
  bool matched_nan = false;

  // These three describe the wrong elements.
  std::uint64_t worst_index = 0;
  numeric::Difference worst;  ///< The furthest off; a hopeless one if there is any.
  numeric::Tolerance needed;  ///< Each field is the least that, replacing the given one, passes all of them.
};

/// `unwritten` may be empty, if no element is.
Comparison compare(const numeric::Layout& layout, const Expectation& expectation, ByteView actual,
                   const Flags& unwritten);

/// The elements whose bits differ, leaving out those that are `exempt`.
ElementSet find_changes(const numeric::Layout& layout, ByteView before, ByteView after, const Flags* exempt = nullptr);

/// The elements whose bits are the same. Empty if there are none.
Flags find_unchanged(const numeric::Layout& layout, ByteView before, ByteView after);

/// Whether `contents`, or zeros if that is empty, are not what is expected and would pass all the same.
bool passes_only_by_tolerance(const numeric::Layout& layout, const Expectation& expectation, ByteView contents);

}  // namespace cubin::data
