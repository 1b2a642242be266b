#include "data/compare.hpp"

#include <algorithm>

namespace cubin::data {
namespace {

using numeric::Difference;
using numeric::Layout;
using numeric::load_element;

void record_wrong(Comparison& result, std::uint64_t index, const Difference& difference,
                  const numeric::Tolerance& given) {
  const bool is_worst = difference.is_hopeless || difference.absolute > result.worst.absolute;
  if (result.wrong.count() == 0 || (is_worst && !result.worst.is_hopeless)) {
    result.worst = difference;
    result.worst_index = index;
  }
  result.wrong.add(index);
  if (difference.is_hopeless) return;
  numeric::Tolerance& needed = result.needed;
  needed.atol = std::max(needed.atol, difference.absolute - given.rtol * difference.wanted_magnitude);
  needed.rtol = std::max(needed.rtol, (difference.absolute - given.atol) / difference.wanted_magnitude);
  needed.ulps = std::max(needed.ulps, difference.ulps);
}

}  // namespace

Comparison compare(const Layout& layout, const Expectation& expectation, ByteView actual, const Flags& unwritten) {
  const numeric::ElementType type = layout.type;
  Comparison result(layout);
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (!expectation.covers(index)) continue;
    ++result.expected_count;
    if (!unwritten.empty() && unwritten[index] != 0) {
      result.unwritten.add(index);
      continue;
    }
    const std::uint64_t got = load_element(type, actual.data(), index);
    const std::uint64_t want = load_element(type, expectation.values.data(), index);
    const Difference difference = got == want ? Difference{} : numeric::difference(type, got, want);
    if (!is_within(difference, expectation.tolerance)) {
      record_wrong(result, index, difference, expectation.tolerance);
    } else if (is_float(type) && (want & (top_bit(type) - 1)) > largest_finite(type)) {
      result.matched_nan |= numeric::is_nan(decode_float(type, want));
    }
  }
  return result;
}

ElementSet find_changes(const Layout& layout, ByteView before, ByteView after, const Flags* exempt) {
  ElementSet changed(layout);
  if (as_text(before) == as_text(after)) return changed;
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (exempt != nullptr && (*exempt)[index] != 0) continue;
    if (load_element(layout.type, before.data(), index) != load_element(layout.type, after.data(), index))
      changed.add(index);
  }
  return changed;
}

Flags find_unchanged(const Layout& layout, ByteView before, ByteView after) {
  Flags unchanged;
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (load_element(layout.type, before.data(), index) != load_element(layout.type, after.data(), index)) continue;
    unchanged.resize(layout.count);
    unchanged[index] = 1;
  }
  return unchanged;
}

bool passes_only_by_tolerance(const Layout& layout, const Expectation& expectation, ByteView contents) {
  bool differs = false;
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (!expectation.covers(index)) continue;
    const std::uint64_t got = contents.empty() ? 0 : load_element(layout.type, contents.data(), index);
    const Difference difference =
        numeric::difference(layout.type, got, load_element(layout.type, expectation.values.data(), index));
    if (!is_within(difference, expectation.tolerance)) return false;
    differs |= difference.ulps != 0;
  }
  return differs;
}

}  // namespace cubin::data
