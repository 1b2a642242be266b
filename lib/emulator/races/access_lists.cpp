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

/// Quicker than ==, which calls memcmp.
bool are_equal(const VectorRegister& a, const VectorRegister& b) {
  std::uint32_t difference = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) difference |= a[lane] ^ b[lane];
  return difference == 0;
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

bool Pattern::overlaps_itself() const {
  if (has_duplicates) return *has_duplicates;
  std::optional<std::uint32_t> previous;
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

Span AccessLists::span_of(const Record& record) const {
  const Pattern& pattern = pattern_of(record);
  return {record.first_offset + static_cast<std::uint32_t>(pattern.lowest),
          record.first_offset + static_cast<std::uint32_t>(pattern.highest) + record.size};
}

bool AccessLists::has_no_gaps(const Record& record) const {
  const Pattern& pattern = pattern_of(record);
  return pattern.highest - pattern.lowest == (std::popcount(pattern.lanes) - 1) * record.size &&
         !pattern.overlaps_itself();
}

RecordId AccessLists::add_record(const Record& record, Mask lanes, const VectorRegister& offsets) {
  const std::uint32_t first = offsets[first_lane(lanes)];
  VectorRegister relative;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) relative[lane] = offsets[lane] - first;
  for_each_lane(~lanes, [&](unsigned lane) { relative[lane] = 0; });

  // The batches of a swizzled copy alternate between two patterns.
  const std::uint32_t variant = record.is_in_pieces() ? first / (kWarpSize * kPieceBytes) % 2 : 0;
  std::uint32_t& recent = recent_patterns_[(record.step + variant * 32) % recent_patterns_.size()];
  if (recent >= patterns_.size() || patterns_[recent].lanes != lanes ||
      !are_equal(patterns_[recent].offsets, relative)) {
    const auto as_signed = std::bit_cast<PerLane<std::int32_t>>(relative);
    const auto [lowest, highest] = std::ranges::minmax(as_signed);
    recent = static_cast<std::uint32_t>(patterns_.size());
    patterns_.push_back({relative, lanes, lowest, highest, std::nullopt});
    work_ += sizeof(Pattern) / sizeof(Record);  // NOLINT(bugprone-sizeof-expression): a rough weight.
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
  clear({0, bytes_});
  first_link_ = 1;
}

void AccessLists::clear(const Span& span) {
  if (!cells_.empty()) std::fill(cells_at(span.begin), cells_at(span.end + cell_size() - 1), 0);
}

void AccessLists::split_cells(unsigned shift) {
  shift = std::min(shift, kLargestShift);
  ZeroedArray<LinkId> smaller(align_up(bytes_, 1U << kLargestShift) >> shift);
  const unsigned pieces = 1U << (shift_ - shift);
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    if (list_in(cells_[index]) != 0) std::fill_n(&smaller[index * pieces], pieces, cells_[index]);
  }
  cells_ = std::move(smaller);
  shift_ = shift;
  work_limit_ = std::max(work_limit_, cells_.size() / kWarpSize);
}

void AccessLists::prune(const Pruner& pruner) {
  const std::vector<Link> old_links = std::exchange(links_, {});
  const LinkId old_first = std::exchange(first_link_, 1);
  std::vector<LinkId> pruned(old_links.size());      // What each old list became, where that holds for any cell.
  std::vector<LinkId> latest_link(records_.size());  // With it, lists that become equal share their links.
  std::vector<Entry> list;
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    LinkId& cell = cells_[index];
    if (cell == 0) continue;
    if (cell < old_first || pruned[cell - old_first] != 0) {
      cell = cell < old_first ? 0 : pruned[cell - old_first];
      continue;
    }
    list.clear();
    for (LinkId id = cell; id != 0; id = old_links[id - old_first].next)
      list.push_back({old_links[id - old_first].record, old_links[id - old_first].repeats});
    const bool holds_for_any_cell = pruner(list, static_cast<std::uint32_t>(index << shift_));
    LinkId head = 0;
    for (auto entry = list.rbegin(); entry != list.rend(); ++entry) {
      LinkId& latest = latest_link[entry->record];
      if (latest == 0 || link(latest).next != head || link(latest).repeats != entry->repeats)
        latest = add_link(entry->record, head, entry->repeats);
      head = latest;
    }
    if (holds_for_any_cell) pruned[cell - old_first] = head;
    cell = head;
  }
  drop_unused_records();
  work_ = 0;
  work_limit_ = std::max({kLeastWork, cells_.size() / kWarpSize, links_.size() + records_.size()});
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
