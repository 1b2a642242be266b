#include "data/compare.hpp"

#include <mutex>

#include "data/pattern.hpp"
#include "data/rows.hpp"
#include "numeric/constant_type.hpp"
#include "support/parallel.hpp"
#include "support/vectorized.hpp"

namespace cubin::data {
namespace {

using numeric::load_element;

Element part_at(std::uint64_t index, const expr::BufferView& buffer, const Expectation* expectation) {
  const numeric::ElementType type = buffer.layout->type;
  Element element{index};
  element.is_selected = expectation != nullptr && (!expectation->selected || (*expectation->selected)[index] != 0);
  if (element.is_selected) element.want = load_element(type, expectation->values.data(), index);
  if (buffer.initial != nullptr) element.initial = load_element(type, buffer.initial, index);
  const std::uint64_t should_be = element.is_selected ? element.want : element.initial;
  element.got = buffer.final != nullptr ? load_element(type, buffer.final, index) : should_be;
  element.is_unchanged = element.got == element.initial;
  element.is_unwritten = buffer.unwritten != nullptr && buffer.unwritten[index] != 0;
  return element;
}

Element element_at(std::uint64_t index, const expr::BufferView& buffer, const Rule& rule,
                   const Expectation* expectation) {
  Element element = part_at(index, buffer, expectation);
  if (rule.is_complex) {
    const Element other = part_at(index ^ 1, buffer, expectation);
    element.other = {other.is_selected, other.got, other.want, other.initial};
  }
  return element;
}

constexpr std::uint64_t kElementsPerChunk = 256;

/// A shortcut that vectorises. Once zeros and the initial values have failed, elements that pass and expect a finite
/// value can only widen the spread. Returns false, having done nothing, unless the whole chunk is of that kind.
bool add_if_passing(Comparison& piece, const expr::BufferView& buffer, const Rule& rule, const Expectation& expectation,
                    std::uint64_t first) {
  const unsigned settled = kZerosFail | (rule.has_initial_values ? kInitialFails : 0);
  if ((piece.flags & settled) != settled || !rule.is_plain() || expectation.selected || buffer.unwritten != nullptr)
    return false;
  Spread<std::uint64_t> spread;
  const bool all_pass = numeric::with_constant_type(rule.type, [&](auto type) {
    return vectorized([&](auto) {
      const std::uint8_t* const wanted = expectation.values.data();
      const std::uint8_t* const results = buffer.final != nullptr ? buffer.final : wanted;
      const numeric::Tolerance tolerance = rule.tolerance;
      std::uint64_t others = 0;
      std::uint64_t least = spread.least;
      std::uint64_t greatest = spread.greatest;
      for (std::uint64_t offset = 0; offset < kElementsPerChunk; ++offset) {
        const std::uint64_t want = load_element(type, wanted, first + offset);
        const numeric::Difference apart = difference(type, load_element(type, results, first + offset), want);
        others += (is_special(type, want) ? 1 : 0) + (is_within(apart, tolerance) ? 0 : 1);
        least = std::min(least, rank_of(type, want));
        greatest = std::max(greatest, rank_of(type, want));
      }
      spread = {least, greatest};
      return others == 0;
    });
  });
  if (!all_pass) return false;
  if (!rule.is_tight()) piece.spread.merge(spread);
  piece.selected_count += kElementsPerChunk;
  return true;
}

Comparison compare_in_place(const expr::BufferView& buffer, const Rule& rule, const Expectation* expectation) {
  const numeric::Layout& layout = *buffer.layout;
  const Axes axes = axes_of(layout);
  const MapGrid grid = grid_of(layout, rule);
  const auto pass = [&](bool draws_map) {
    Comparison whole;
    std::mutex lock;
    parallel_for(layout.count, kCheapElementsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
      Comparison piece;
      for (std::uint64_t first = begin; first < end; first += kElementsPerChunk) {
        const bool may_skip = !draws_map && expectation != nullptr && end - first >= kElementsPerChunk;
        if (may_skip && add_if_passing(piece, buffer, rule, *expectation, first)) continue;
        for (std::uint64_t index = first; index < std::min(end, first + kElementsPerChunk); ++index) {
          const bool has_problem = piece.add(rule, axes, element_at(index, buffer, rule, expectation));
          if (draws_map) piece.map.add(grid, index, has_problem);
        }
      }
      const std::scoped_lock locked(lock);
      whole.merge(piece);
    });
    return whole;
  };
  const Comparison whole = pass(false);
  return whole.has(kProblemFlags) && grid.rows != 0 ? pass(true) : whole;
}

void add_multisets(Comparison& whole, const expr::BufferView& buffer, const Rule& rule,
                   const Expectation& expectation) {
  const numeric::Layout& layout = *buffer.layout;
  const auto sorted = [&](const std::uint8_t* contents) {
    return sorted_rows(layout, Bytes(contents, contents + layout.size_in_bytes()),
                       expectation.selected ? &*expectation.selected : nullptr);
  };
  const Expectation want{sorted(expectation.values.data()), std::nullopt};
  const Bytes got = buffer.final != nullptr ? sorted(buffer.final) : want.values;
  const Bytes initial = rule.has_initial_values ? sorted(buffer.initial) : want.values;
  if (add_sorted(whole, rule, compare_in_place({&layout, initial.data(), got.data()}, rule_for_sorted(rule), &want)))
    add_unmatched(whole, rule, layout, got, want.values);
}

}  // namespace

Comparison compare(const expr::BufferView& buffer, const Rule& rule, const Expectation* expectation) {
  if (expectation == nullptr &&
      std::equal(buffer.initial, buffer.initial + buffer.layout->size_in_bytes(), buffer.final))
    return {};
  Comparison whole = compare_in_place(buffer, rule, expectation);
  if (rule.is_unordered && expectation != nullptr) add_multisets(whole, buffer, rule, *expectation);
  return whole;
}

ElementSet find_changes(const numeric::Layout& layout, ByteView before, ByteView after) {
  return compare({&layout, before.data(), after.data()}, {layout.type, {}}, nullptr).changed;
}

Mask find_unchanged(const numeric::Layout& layout, ByteView before, ByteView after) {
  Mask unchanged;
  numeric::with_constant_size(layout.type, [&](auto type) {
    const auto is_same = [&](std::uint64_t index) {
      return load_element(type, before.data(), index) == load_element(type, after.data(), index);
    };
    unsigned has_any = 0;
    for (std::uint64_t index = 0; index < layout.count; ++index) has_any |= is_same(index) ? 1 : 0;
    if (has_any == 0) return;
    unchanged.resize(layout.count);
    for (std::uint64_t index = 0; index < layout.count; ++index) unchanged[index] = is_same(index) ? 1 : 0;
  });
  return unchanged;
}

}  // namespace cubin::data
