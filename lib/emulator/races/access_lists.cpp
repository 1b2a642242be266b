#include "emulator/races/access_lists.hpp"

#include <algorithm>
#include <utility>

#include "emulator/payload.hpp"

namespace cubin::emulator::races {
namespace {

/// Slides the items that are used to the front, and returns each one's new index.
template <typename Item>
std::vector<std::uint32_t> compact(std::vector<Item>& items, const std::vector<bool>& is_used) {
  std::vector<std::uint32_t> moved_to(items.size());
  std::uint32_t kept = 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (!is_used[index]) continue;
    items[kept] = items[index];
    moved_to[index] = kept++;
  }
  items.resize(kept);
  return moved_to;
}

template <typename Item>
void reserve(std::vector<Item>& items, std::size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), count * sizeof(Item));
}

/// Whether the lanes are where the pattern says, if its first is at `first`.
[[gnu::always_inline]] inline bool follows(const Pattern& pattern, const VectorRegister& offsets, std::uint32_t first) {
  const auto difference_in = [&](const VectorRegister& taking_part) {
    std::uint32_t difference = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      difference |= ((offsets[lane] - first) ^ pattern.offsets[lane]) & taking_part[lane];
    return difference;
  };
  return pattern.lanes == kAllLanes ? difference_in(predicate_of(kAllLanes)) == 0
                                    : difference_in(predicate_of(pattern.lanes)) == 0;
}

Mask find_row_starts(const VectorRegister& offsets, Mask lanes, unsigned size) {
  // The lanes that the next one is just after. The last few are left out of the loop, so that it vectorises.
  constexpr unsigned kInVectors = kWarpSize - 4;
  const auto link_at = [&](std::size_t lane) {
    return (offsets[lane + 1] - offsets[lane] == size ? kAllLanes : 0) & kLaneBits[lane];
  };
  Mask linked = link_at(kInVectors) | link_at(kInVectors + 1) | link_at(kInVectors + 2);
  for (unsigned lane = 0; lane < kInVectors; ++lane) linked |= link_at(lane);
  linked &= lanes & lanes >> 1;
  Mask starts = linked;
  for (unsigned further = 1; further + 1 < kOctetSize; ++further) starts &= linked >> further;
  return starts;
}

/// A quick proof that no two offsets are equal, which works for those that a swizzle has permuted.
bool differ_in_low_bits(const VectorRegister& offsets, Mask lanes) {
  std::uint32_t all_bits = 1U << 31;
  for (const std::uint32_t offset : offsets) all_bits |= offset;
  const int shift = std::countr_zero(all_bits);
  std::uint64_t taken = 0;
  for_each_lane(lanes, [&](unsigned lane) { taken |= std::uint64_t{1} << (offsets[lane] >> shift) % 64; });
  return std::popcount(taken) == std::popcount(lanes);
}

}  // namespace

bool Pattern::find_duplicates() const {
  std::int64_t previous = -1;
  bool ascends = true;
  for_each_lane(lanes, [&](unsigned lane) { ascends &= std::exchange(previous, offsets[lane]) < offsets[lane]; });
  bool found = false;
  if (!ascends && !differ_in_low_bits(offsets, lanes))
    for_each_group(lanes, offsets, [&](Mask group, std::uint32_t) { found |= !std::has_single_bit(group); });
  return has_duplicates.emplace(found);
}

Mask AccessLists::lanes_at(const Record& record, std::uint32_t offset) const {
  const Pattern& pattern = pattern_of(record);
  return pattern.lanes & lanes_equal_to(pattern.offsets, (offset & (0U - record.size)) - record.first_offset);
}

bool AccessLists::has_no_gaps(const Record& record) const {
  const Pattern& pattern = pattern_of(record);
  const int count = pattern.lanes == kAllLanes ? int{kWarpSize} : std::popcount(pattern.lanes);
  return pattern.highest - pattern.lowest == (count - 1) * record.size && !pattern.overlaps_itself();
}

AccessLists::AccessLists(std::uint64_t bytes) : bytes_(bytes), work_limit_(least_work_limit()) {
  // Growing these from nothing would take much of the time of a short block, or of a pass over a large region.
  const std::size_t expected = std::clamp<std::size_t>(bytes / kBytesForWork, 32, std::size_t{1} << 22);
  reserve(links_, expected);
  reserve(records_, expected);
  patterns_.reserve(6);
}

[[gnu::noinline]] std::uint32_t AccessLists::add_pattern(const VectorRegister& offsets, Mask lanes, std::uint8_t size) {
  const std::uint32_t first = offsets[first_lane(lanes)];
  const VectorRegister taking_part = predicate_of(lanes);
  Pattern pattern{.lanes = lanes, .size = size};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    pattern.offsets[lane] = (offsets[lane] - first) & taking_part[lane];
    pattern.lowest = std::min(pattern.lowest, static_cast<std::int32_t>(pattern.offsets[lane]));
    pattern.highest = std::max(pattern.highest, static_cast<std::int32_t>(pattern.offsets[lane]));
  }
  pattern.row_starts = find_row_starts(offsets, lanes, size);
  patterns_.push_back(pattern);
  work_ += sizeof(Pattern) / sizeof(Record);  // NOLINT(bugprone-sizeof-expression): a rough weight.
  return static_cast<std::uint32_t>(patterns_.size() - 1);
}

RecordId AccessLists::add_record(const Record& record, Mask lanes, const VectorRegister& offsets) {
  const std::uint32_t first = offsets[first_lane(lanes)];
  const auto fits = [&](std::uint32_t index) CUBIN_INLINED {
    return index < patterns_.size() && patterns_[index].lanes == lanes && patterns_[index].size == record.size &&
           follows(patterns_[index], offsets, first);
  };
  // The batches of a swizzled copy alternate between two patterns.
  const std::uint32_t variant = record.is_in_pieces() ? first / (kWarpSize * kPieceBytes) % 2 : 0;
  std::uint32_t& recent = recent_patterns_[(record.step + variant * 32) % recent_patterns_.size()];
  if (!fits(recent)) {
    const auto newest = static_cast<std::uint32_t>(patterns_.size() - 1);  // As for a store of what was just loaded.
    recent = fits(newest) ? newest : add_pattern(offsets, lanes, record.size);
  }
  Record& added = records_.emplace_back(record);
  added.first_offset = first;
  added.pattern = recent;
  ++work_;
  return static_cast<RecordId>(records_.size() - 1);
}

LinkId AccessLists::add_link(RecordId record, LinkId next, bool repeats) {
  Link added{record, next, next, records_[record].access_class(), repeats};
  if (next != 0) {
    const Link& older = link(next);
    added.classes |= older.classes;
    if (records_[older.record].is_like(records_[record])) added.next_unlike = older.next_unlike;
  }
  links_.push_back(added);
  ++work_;
  return next_link_id() - 1;
}

void AccessLists::clear() {
  constexpr LinkId kRenumberAt = LinkId{1} << 31;
  first_link_ = next_link_id();
  links_.clear();
  records_.clear();
  if (patterns_.size() > 4 * recent_patterns_.size()) patterns_.clear();
  work_ = 0;
  if (first_link_ < kRenumberAt) return;
  lines_ = ZeroedArray<LinkId>(lines_.size());
  first_link_ = 1;
}

void AccessLists::clear(const Span& span) {
  if (cells_.empty()) return;
  const std::uint64_t end = (span.end + cell_size() - 1) >> shift_;
  for (std::uint64_t index = span.begin >> shift_; index < end; ++index) cell(index) = 0;
}

bool AccessLists::have_equal_patterns(const Record& a, const Record& b) const {
  return a.size == b.size && pattern_of(a).lanes == pattern_of(b).lanes &&
         follows(pattern_of(a), pattern_of(b).offsets, 0);
}

bool AccessLists::join_line(std::uint64_t line) {
  const LinkId* const cells = &cells_[line * kLineCells];
  const LinkId list = list_in(cells[0]);
  if (!std::all_of(cells, cells + kLineCells, [&](LinkId cell) { return list_in(cell) == list; })) return false;
  lines_[line] = list;
  return true;
}

void AccessLists::split_cells(unsigned shift) {
  shift = std::min(shift, kLargestShift);
  const std::uint64_t count = align_up(bytes_, kLineCells << kLargestShift) >> shift;
  const ZeroedArray<LinkId> old_cells = std::exchange(cells_, ZeroedArray<LinkId>(count));
  const ZeroedArray<LinkId> old_lines = std::exchange(lines_, ZeroedArray<LinkId>(count / kLineCells));
  prefer_huge_pages(lines_.data(), lines_.size() * sizeof(LinkId));
  const unsigned pieces = 1U << (std::exchange(shift_, shift) - shift);
  for (std::size_t line = 0; line < old_lines.size(); ++line) {
    if (old_lines[line] != kSplit) {
      if (list_in(old_lines[line]) != 0) std::fill_n(&lines_[line * pieces], pieces, old_lines[line]);
      continue;
    }
    const std::size_t first = line * kLineCells * pieces;
    for (std::size_t index = first; index < first + kLineCells * pieces; ++index)
      cell(index) = old_cells[index / pieces];
  }
}

void AccessLists::prune(const Pruner& pruner) {
  const std::vector<Link> old_links = std::exchange(links_, {});
  const LinkId old_first = std::exchange(first_link_, 1);
  std::vector<LinkId> pruned(old_links.size());      // What each old list became, where that holds for any cell.
  std::vector<LinkId> latest_link(records_.size());  // With it, lists that become equal share their links.
  std::vector<Entry> list;
  reserve(links_, old_links.capacity());
  // Both return whether the outcome holds for any cell.
  const auto prune_list = [&](LinkId& cell, std::size_t index) {
    list.clear();
    for (LinkId id = cell; id != 0; id = old_links[id - old_first].next)
      list.push_back({old_links[id - old_first].record, old_links[id - old_first].repeats});
    // A list is never left empty, so one entry stays.
    const bool holds_for_any_cell = list.size() == 1 || pruner(list, static_cast<std::uint32_t>(index << shift_));
    LinkId head = 0;
    for (auto entry = list.rbegin(); entry != list.rend(); ++entry) {
      LinkId& latest = latest_link[entry->record];
      if (latest == 0 || link(latest).next != head || link(latest).repeats != entry->repeats)
        latest = add_link(entry->record, head, entry->repeats);
      head = latest;
    }
    if (holds_for_any_cell) pruned[cell - old_first] = head;
    cell = head;
    return holds_for_any_cell;
  };
  const auto prune_cell = [&](LinkId& cell, std::size_t index) CUBIN_INLINED {
    if (cell >= old_first && pruned[cell - old_first] == 0) return prune_list(cell, index);
    cell = cell < old_first ? 0 : pruned[cell - old_first];
    return true;
  };
  for (std::size_t line = 0; line < lines_.size(); ++line) {
    if (lines_[line] == 0) continue;
    std::size_t index = line * kLineCells;
    if (LinkId first = lines_[line]; first != kSplit) {
      if (prune_cell(first, index)) {
        lines_[line] = first;
        continue;
      }
      cell(index++) = first;
    }
    for (; index < (line + 1) * kLineCells; ++index) prune_cell(cells_[index], index);
  }
  drop_unused_records();
  work_ = 0;
  work_limit_ = std::max(least_work_limit(), links_.size() + records_.size());
}

void AccessLists::drop_unused_records() {
  std::vector<bool> is_used(records_.size());
  for (const Link& each : links_) is_used[each.record] = true;
  const std::vector<std::uint32_t> new_record = compact(records_, is_used);
  for (Link& each : links_) each.record = new_record[each.record];

  is_used.assign(patterns_.size(), false);
  for (const Record& each : records_) is_used[each.pattern] = true;
  const std::vector<std::uint32_t> new_pattern = compact(patterns_, is_used);
  for (Record& each : records_) each.pattern = new_pattern[each.pattern];
}

}  // namespace cubin::emulator::races
