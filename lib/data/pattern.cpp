#include "data/pattern.hpp"

#include <algorithm>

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

}  // namespace cubin::data
