#include "data/rows.hpp"

#include <algorithm>

#include "data/pattern.hpp"
#include "numeric/ordering.hpp"
#include "support/parallel.hpp"

namespace cubin::data {

std::uint64_t row_length(const numeric::Layout& layout) { return layout.shape.empty() ? 1 : layout.shape.back(); }

Bytes sorted_rows(const numeric::Layout& layout, Bytes contents, const Mask* selected) {
  if (layout.count == 0) return contents;
  const numeric::ElementType type = layout.type;
  const std::uint64_t length = row_length(layout);
  parallel_for(layout.count / length, kCheapElementsPerPiece / length + 1, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<std::uint64_t> row(length);
    for (std::uint64_t first = begin * length; first < end * length; first += length) {
      for (std::uint64_t at = 0; at < length; ++at) {
        const bool is_selected = selected == nullptr || (*selected)[first + at] != 0;
        row[at] = is_selected ? load_element(type, contents.data(), first + at) : last_in_order(type);
      }
      std::sort(row.begin(), row.end(), [type](std::uint64_t a, std::uint64_t b) { return sorts_before(type, a, b); });
      for (std::uint64_t at = 0; at < length; ++at) store_element(type, contents.data(), first + at, row[at]);
    }
  });
  return contents;
}

bool add_sorted(Comparison& whole, const Rule& rule, const Comparison& sorted) {
  if (rule.has_initial_values && whole.has(kSelected)) {
    whole.flags |= sorted.flags & (kInitialKnown | kInitialFails | kInitialDiffers);
    if (!sorted.has(kInitialFails)) whole.spread.largest_change = sorted.spread.largest_change;
  }
  return sorted.has(kWrong) && !whole.has(kUnwritten);  // Poison would only be listed as values in excess.
}

void add_unmatched(Comparison& whole, const Rule& rule, const numeric::Layout& layout, ByteView got, ByteView want) {
  const numeric::ElementType type = layout.type;
  const Axes axes = axes_of(layout);
  const std::uint64_t length = row_length(layout);
  const auto at = [type](ByteView array, std::uint64_t index) { return load_element(type, array.data(), index); };
  for (std::uint64_t end = length; end <= layout.count; end += length) {
    std::vector<std::uint64_t> extra;
    std::vector<std::uint64_t> lacking;
    for (std::uint64_t in_got = end - length, in_want = in_got; in_got < end || in_want < end;) {
      const bool has_both = in_got < end && in_want < end;
      if (has_both && is_within(difference(type, at(got, in_got), at(want, in_want)), rule.tolerance)) {
        ++in_got;
        ++in_want;
      } else if (has_both ? sorts_before(type, at(got, in_got), at(want, in_want)) : in_got < end) {
        extra.push_back(at(got, in_got++));
      } else {
        lacking.push_back(at(want, in_want++));
      }
    }
    for (std::size_t pair = 0; pair < extra.size(); ++pair)
      whole.add_wrong(rule, axes, {end - length + pair, extra[pair], lacking[pair]});
  }
}

}  // namespace cubin::data
