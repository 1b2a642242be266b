#include "data/compare.hpp"

#include <mutex>

#include "data/pattern.hpp"
#include "support/parallel.hpp"

namespace cubin::data {
namespace {

using numeric::load_element;

Element element_at(std::uint64_t index, const expr::BufferView& buffer, const Expectation* expectation) {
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

}  // namespace

Comparison compare(const expr::BufferView& buffer, const Rule& rule, const Expectation* expectation) {
  const numeric::Layout& layout = *buffer.layout;
  Comparison whole;
  if (expectation == nullptr && std::equal(buffer.initial, buffer.initial + layout.size_in_bytes(), buffer.final))
    return whole;
  const Axes axes = axes_of(layout);
  std::mutex lock;
  parallel_for(layout.count, kCheapElementsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
    Comparison piece;
    for (std::uint64_t index = begin; index < end; ++index)
      piece.add(rule, axes, element_at(index, buffer, expectation));
    const std::scoped_lock locked(lock);
    whole.merge(piece);
  });
  return whole;
}

ElementSet find_changes(const numeric::Layout& layout, ByteView before, ByteView after) {
  return compare({&layout, before.data(), after.data()}, {layout.type, {}}, nullptr).changed;
}

Mask find_unchanged(const numeric::Layout& layout, ByteView before, ByteView after) {
  Mask unchanged;
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (load_element(layout.type, before.data(), index) != load_element(layout.type, after.data(), index)) continue;
    unchanged.resize(layout.count);
    unchanged[index] = 1;
  }
  return unchanged;
}

}  // namespace cubin::data
