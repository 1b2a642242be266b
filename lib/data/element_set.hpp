// Shared with the device (see numeric/portable.hpp), which has no std::array.
#pragma once

#include "numeric/element_type.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace cubin::data {

struct Axes {
  std::uint64_t count = 0;
  std::uint64_t sizes[numeric::kMaxAxes]{};
};

/// An element's index, its bits, and the bits that it was compared with.
struct Sample {
  std::uint64_t index = 0;
  std::uint64_t got = 0;
  std::uint64_t other = 0;
};

/// A fixed-size summary of a set of a buffer's elements. It does not depend on the order in which they are added.
struct ElementSet {
  static constexpr std::uint64_t kListed = 4;

  std::uint64_t count = 0;
  Sample first_few[kListed]{};
  std::uint64_t last = 0;
  std::uint64_t step = 0;                  ///< The greatest common divisor of the gaps.
  std::uint64_t low[numeric::kMaxAxes]{};  ///< The bounding box, with both ends included.
  std::uint64_t high[numeric::kMaxAxes]{};

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t listed() const { return count < kListed ? count : kListed; }

  CUBIN_PORTABLE void add(const Axes& axes, const Sample& sample) {
    std::uint64_t rest = sample.index;
    for (std::uint64_t axis = axes.count; axis-- > 0;) {
      const std::uint64_t coordinate = axis == 0 ? rest : rest % axes.sizes[axis];
      if (axis != 0) rest /= axes.sizes[axis];
      widen(axis, coordinate, coordinate);
    }
    add_index(sample.index);
    add_sample(sample);
  }

  /// The two must have no element in common.
  CUBIN_PORTABLE void merge(const ElementSet& other) {
    if (other.count == 0) return;
    for (std::uint64_t axis = 0; axis < numeric::kMaxAxes; ++axis) widen(axis, other.low[axis], other.high[axis]);
    add_index(other.last);
    narrow_step(other.step);
    for (std::uint64_t place = 0; place < other.listed(); ++place) add_sample(other.first_few[place]);
    count += other.count - other.listed();
  }

 private:
  CUBIN_PORTABLE void widen(std::uint64_t axis, std::uint64_t from, std::uint64_t to) {
    if (count == 0 || from < low[axis]) low[axis] = from;
    if (to > high[axis]) high[axis] = to;
  }

  CUBIN_PORTABLE void add_index(std::uint64_t index) {
    if (count != 0) narrow_step(index > last ? index - last : last - index);
    if (index > last) last = index;
  }

  CUBIN_PORTABLE void narrow_step(std::uint64_t gap) {
    while (gap != 0 && step != 1) {
      const std::uint64_t remainder = step % gap;
      step = gap;
      gap = remainder;
    }
  }

  CUBIN_PORTABLE void add_sample(const Sample& sample) {
    std::uint64_t place = listed();
    for (; place > 0 && first_few[place - 1].index > sample.index; --place) {
      if (place < kListed) first_few[place] = first_few[place - 1];
    }
    if (place < kListed) first_few[place] = sample;
    ++count;
  }
};

}  // namespace cubin::data
// NOLINTEND(modernize-avoid-c-arrays)
