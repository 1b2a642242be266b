#include "emulator/races/history.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <utility>

namespace cubin::emulator::races {
namespace {

/// Whether accesses of these two classes conflict. A narrow strength does so only with accesses outside its scope.
constexpr bool may_conflict(AccessKind kind, Strength strength, AccessKind other_kind, Strength other_strength) {
  if (kind == AccessKind::read && other_kind == AccessKind::read) return false;
  const auto is_either = [&](Strength wanted) { return strength == wanted || other_strength == wanted; };
  if (is_either(Strength::weak) || is_either(Strength::block) || is_either(Strength::cluster)) return true;
  // A volatile store may set a flag or free a lock, but what reads or writes volatile data needs some order.
  if (strength == Strength::volatile_data && other_strength == Strength::volatile_data) return true;
  return (strength == Strength::volatile_data && kind == AccessKind::read) ||
         (other_strength == Strength::volatile_data && other_kind == AccessKind::read);
}

/// For each class, by the position of its bit, the classes that it may conflict with.
constexpr std::array<Classes, std::size_t{3}* kStrengths> kConflicts = [] {
  std::array<Classes, std::size_t{3} * kStrengths> conflicts{};
  for (unsigned one = 0; one < conflicts.size(); ++one) {
    for (unsigned other = 0; other < conflicts.size(); ++other) {
      if (may_conflict(static_cast<AccessKind>(one / kStrengths), static_cast<Strength>(one % kStrengths),
                       static_cast<AccessKind>(other / kStrengths), static_cast<Strength>(other % kStrengths)))
        conflicts[one] |= static_cast<Classes>(1U << other);
    }
  }
  return conflicts;
}();

bool conflict(const Record& a, const Record& b) {
  const auto widened = [](const Record& one, const Record& other) {
    return one.strength >= Strength::block && one.is_in_scope(other) ? Strength::device : one.strength;
  };
  return may_conflict(a.kind, widened(a, b), b.kind, widened(b, a));
}

bool is_plain(const Record& read) { return read.strength == Strength::weak && !read.is_tentative; }

}  // namespace

/// Compares one access with the lists of its cells, and adds it to them. Lanes whose cells have the same list nearly
/// always fare alike, so a list is examined again only if the outcome depended on the lane.
class History::Comparison {
 public:
  Comparison(History& history, RecordId id, std::uint64_t base, const std::uint8_t* memory, const std::uint8_t* values,
             const Knowledge& knowledge)
      : history_(history),
        lists_(history.lists_),
        id_(id),
        now_(lists_.record(id)),
        pattern_(lists_.pattern_of(now_)),
        conflicts_(kConflicts[static_cast<std::size_t>(std::countr_zero(now_.access_class()))]),
        base_(base),
        memory_(memory),
        values_(values),
        knowledge_(knowledge) {}

  void require_fence(Proxy proxy, const Clock& fenced) {
    proxy_ = proxy;
    fenced_ = &fenced;
  }

  void run() {
    if (now_.kind == AccessKind::write && pattern_.overlaps_itself()) compare_own_lanes();
    lists_.refine(now_.size);
    first_added_ = lists_.next_link_id();
    const Mask row_starts = now_.size == lists_.cell_size() ? pattern_.row_starts : 0;
    for (within_ = 0; within_ < now_.size; within_ += lists_.cell_size()) {
      alike_ = 0;
      for (Mask left = pattern_.lanes; left != 0;) {
        const unsigned lane = first_lane(left);
        const std::uint64_t index =
            (base_ + within_ + (now_.first_offset + pattern_.offsets[lane])) >> lists_.cell_shift();
        LinkId* const line = (row_starts & bit_of(lane)) != 0 ? lists_.line_from(index) : nullptr;
        if (line == nullptr) {
          LinkId& cell = lists_.cell(index);
          cell = outcome_for(cell, lane);
          left &= left - 1;
        } else if (const LinkId outcome = outcome_for(*line, lane); (~alike_ & octet_from(lane)) == 0) {
          *line = outcome;
          left &= ~octet_from(lane);
        } else {
          lists_.cell(index) = outcome;
          left &= left - 1;
        }
      }
    }
  }

 private:
  /// What the lane's cell is to hold.
  [[gnu::always_inline]] LinkId outcome_for(LinkId cell, unsigned lane) {
    if (cell >= first_added_) return cell;  // An earlier lane has the same cell, and has checked for both.
    if (const LinkId list = lists_.list_in(cell); list != last_list_ || (alike_ & bit_of(lane)) == 0) {
      last_list_ = list;
      alike_ = kAllLanes;
      last_outcome_ = list != 0 ? extend(list, lane) : link_to(0, /*repeats=*/false);
    }
    return last_outcome_;
  }

  /// Reports the races of one cell, and returns its new list.
  LinkId extend(LinkId list, unsigned lane) {
    lane_ = lane;
    const bool repeats = (lists_.link(list).classes & conflicts_) != 0 && !check(list);
    if (now_.is_noncoherent) check_unwritten(list);
    if (now_.kind == AccessKind::write && now_.strength == Strength::weak && !repeats) list = 0;
    if (list != 0 && adds_nothing_to(lists_.record(lists_.link(list).record))) return list;
    while (list != 0 && !repeats && supersedes(lists_.link(list))) list = lists_.link(list).next;
    return link_to(list, repeats);
  }

  [[gnu::always_inline]] LinkId link_to(LinkId list, bool repeats) {
    if (last_added_ == 0 || lists_.link(last_added_).next != list || lists_.link(last_added_).repeats != repeats)
      last_added_ = lists_.add_link(id_, list, repeats);
    return last_added_;
  }

  /// Returns false, and reports nothing, for a store of the value that another thread is storing.
  bool check(LinkId list) {
    const Record* last_store = nullptr;  // Of stores of one value, of which a read has not yet found one before it.
    Mask unordered_with_all = kAllLanes;
    std::size_t steps = 0;
    for (LinkId id = list; id != 0 && (lists_.link(id).classes & conflicts_) != 0; ++steps) {
      const Link& link = lists_.link(id);
      const Record& earlier = lists_.record(link.record);
      const bool conflicts = conflict(earlier, now_);
      id = conflicts ? link.next : link.next_unlike;
      if (!conflicts) continue;
      if (now_.kind != AccessKind::read || earlier.kind != AccessKind::write) {
        const Mask unordered = lanes_not_after(earlier);
        if (unordered != 0 && repeats_store(list)) return false;
        if (unordered != 0) report(list, earlier, unordered);
        if (unordered == 0 && proxy_ != Proxy::generic) check_fence(earlier);
        continue;
      }
      if (unordered_with_all != 0) unordered_with_all &= lanes_not_after(earlier, /*one_lane_suffices=*/true);
      if (last_store == nullptr) last_store = &earlier;
      if (unordered_with_all == 0 && proxy_ != Proxy::generic && !link.repeats) check_fence(earlier);
      if (unordered_with_all == 0 && earlier.strength == Strength::weak) break;  // Nothing older is left.
      if (link.repeats && id != 0) continue;
      if (unordered_with_all != 0) report(list, *last_store, unordered_with_all);
      last_store = nullptr;
      unordered_with_all = kAllLanes;
    }
    lists_.note_work(steps / kWarpSize);
    return true;
  }

  /// ld.global.nc is only for data that the launch does not write.
  void check_unwritten(LinkId list) {
    while (list != 0 && lists_.record(lists_.link(list).record).kind == AccessKind::read)
      list = lists_.link(list).next_unlike;
    if (list == 0) return;
    const Record& write = lists_.record(lists_.link(list).record);
    history_.report_({Race::Cause::noncoherent_read, write, first_lane(lists_.lanes_at(write, offset())), now_, lane_,
                      base_ + (offset() - within_)});
  }

  /// Reports a write that happens before this read, but without the fences for its proxy between them.
  void check_fence(const Record& write) {
    if (write.stamp.is_async()) return;
    const Stamp stamp = write.stamp.past_fence(proxy_);
    const Mask fenced = fenced_->lanes_at(stamp);
    if ((lists_.pattern_of(write).lanes & ~fenced) == 0) return;
    alike_ = 0;
    const Mask theirs = lists_.lanes_at(write, offset());
    if (write.kind == AccessKind::write ? (theirs & fenced) != 0 : (theirs & ~fenced) == 0) return;
    const unsigned lane = first_lane(theirs & ~fenced);
    const bool is_released = (knowledge_.known.lanes_at(stamp) & bit_of(lane)) != 0;
    history_.report_({is_released ? Race::Cause::no_map_acquire : Race::Cause::no_proxy_fence, write, lane, now_, lane_,
                      base_ + (offset() - within_)});
  }

  [[nodiscard]] std::uint32_t offset() const { return now_.first_offset + pattern_.offsets[lane_] + within_; }

  /// Whether program order puts each lane of the earlier access before the same lane of this one.
  [[nodiscard]] bool is_own(const Record& earlier) const {
    if (earlier.stamp.block != now_.stamp.block || earlier.first_thread != now_.first_thread) return false;
    if (now_.is_in_pieces()) return false;  // Its knowledge includes its issuers' own accesses.
    return !earlier.stamp.is_async() ||
           (earlier.engine == Engine::cp_async && earlier.stamp.time <= knowledge_.copies_done);
  }

  /// The lanes that have the cell to themselves in both accesses.
  [[nodiscard]] Mask lanes_alone_with(const Record& earlier) const {
    const Pattern& other = lists_.pattern_of(earlier);
    if (other.overlaps_itself() || pattern_.overlaps_itself()) return 0;
    const std::uint32_t start_bits = 0U - earlier.size;
    VectorRegister is_same;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint32_t start = (now_.first_offset + pattern_.offsets[lane] + within_) & start_bits;
      is_same[lane] = start == earlier.first_offset + other.offsets[lane] ? kAllLanes : 0;
    }
    return other.lanes & mask_of(is_same);
  }

  /// This access's lanes in the cell that do not come after all of the earlier one's lanes there, or after one of them.
  Mask lanes_not_after(const Record& earlier, bool one_lane_suffices = false) {
    const Mask known = earlier.lanes_in(knowledge_.known);
    if ((lists_.pattern_of(earlier).lanes & ~known) == 0) return 0;
    if (const Mask alone = is_own(earlier) ? lanes_alone_with(earlier) : 0; (alone & bit_of(lane_)) != 0) {
      alike_ &= alone;
      return 0;
    }
    return lanes_not_after(earlier, known, one_lane_suffices);
  }

  Mask lanes_not_after(const Record& earlier, Mask known, bool one_lane_suffices) {
    alike_ = 0;
    const Mask mine = lists_.lanes_at(now_, offset());
    const Mask theirs = lists_.lanes_at(earlier, offset());
    const Mask own = is_own(earlier) ? theirs : 0;
    if (one_lane_suffices) return (theirs & known) != 0 ? 0 : mine & ~own;
    const Mask unknown = theirs & ~known;
    if (unknown == 0) return 0;
    return std::has_single_bit(unknown) ? mine & ~(unknown & own) : mine;
  }

  /// Whether this stores what the cell holds, and so did a store that it does not come after.
  bool repeats_store(LinkId list) {
    if (now_.kind != AccessKind::write ||
        std::memcmp(memory_ + offset(), values_ + lane_ * now_.size + within_, lists_.cell_size()) != 0)
      return false;
    for (LinkId id = list; id != 0;) {
      const Link& link = lists_.link(id);
      const Record& earlier = lists_.record(link.record);
      if (earlier.kind == AccessKind::atomic) return false;
      if (earlier.kind == AccessKind::write && lanes_not_after(earlier) != 0) return true;
      if (earlier.kind == AccessKind::write && !link.repeats) return false;
      id = earlier.kind == AccessKind::read ? link.next_unlike : link.next;
    }
    return false;
  }

  /// A strong write also happens before whatever follows a strong read that observes it: one within the write's scope
  /// that reads its value or a later one. Not all such reads stay in the list, so if the new access is a volatile
  /// store, which then sets a flag or frees a lock, any observing read will do.
  bool has_observed(LinkId list, const Record& earlier) {
    if (earlier.kind == AccessKind::read || earlier.strength == Strength::weak) return false;
    for (LinkId id = list;; id = lists_.link(id).next) {
      const Record& reader = lists_.record(lists_.link(id).record);
      const bool sets_flag = now_.kind == AccessKind::write && now_.strength == Strength::volatile_data;
      const bool observes = reader.observes && earlier.is_in_scope(reader);
      if (observes && (sets_flag || lanes_not_after(reader, /*one_lane_suffices=*/true) == 0)) return true;
      if (&reader == &earlier) return false;
    }
  }

  void report(LinkId list, const Record& earlier, Mask unordered) {
    using enum Race::Cause;
    if (earlier.is_tentative && now_.is_tentative && earlier.kind != now_.kind) return;
    const Mask known = earlier.lanes_in(knowledge_.known);
    const Mask seen = earlier.lanes_in(knowledge_.seen.block) | earlier.lanes_in(knowledge_.seen.cluster) |
                      earlier.lanes_in(knowledge_.seen.device);
    const bool lacks_only_acquire = lanes_not_after(earlier, known | seen, now_.kind == AccessKind::read) == 0;
    // A strong access does not use the cache, which is all that acquiring would renew.
    if ((lacks_only_acquire && now_.strength != Strength::weak) || has_observed(list, earlier)) return;

    const auto is_within_atomic = [](const Record& part, const Record& whole) {
      return whole.kind == AccessKind::atomic && whole.size == 4 && part.size < 4;
    };
    Race::Cause cause = no_order;
    if (earlier.strength != Strength::weak && now_.strength != Strength::weak) {
      cause = earlier.is_in_scope(now_) && now_.is_in_scope(earlier) ? volatile_use : narrow_scope;
    } else if (is_within_atomic(earlier, now_) || is_within_atomic(now_, earlier)) {
      cause = byte_in_atomic_word;
    } else if (lacks_only_acquire) {
      const Mask by_ticket = known | earlier.lanes_in(knowledge_.seen_by_ticket);
      cause = lanes_not_after(earlier, by_ticket, now_.kind == AccessKind::read) == 0 ? no_acquire_after_ticket
                                                                                      : no_acquire;
    }
    const unsigned lane = first_lane(unordered);
    const Mask theirs = lists_.lanes_at(earlier, offset()) & ~known & ~(is_own(earlier) ? bit_of(lane) : 0);
    history_.report_({cause, earlier, first_lane(theirs), now_, lane, base_ + (offset() - within_)});
  }

  /// Lanes that store to one place at once must store the same value.
  void compare_own_lanes() {
    if (!conflict(now_, now_)) return;
    for_each_group(pattern_.lanes, pattern_.offsets, [&](Mask group, std::uint32_t offset) {
      const unsigned first = first_lane(group);
      for_each_lane(group, [&](unsigned lane) {
        if (std::memcmp(values_ + first * now_.size, values_ + lane * now_.size, now_.size) == 0) return;
        history_.report_({now_.strength == Strength::weak ? Race::Cause::no_order : Race::Cause::volatile_use, now_,
                          first, now_, lane, base_ + (now_.first_offset + offset)});
      });
    });
  }

  [[nodiscard]] bool adds_nothing_to(const Record& newest) const {
    return now_.kind != AccessKind::write && !now_.observes && newest.is_like(now_) && history_.is_sealed(newest);
  }

  /// Whether all that would race with the link's access will race with this one.
  [[nodiscard]] bool supersedes(const Link& link) const {
    const Record& earlier = lists_.record(link.record);
    if (!earlier.is_like(now_) || link.repeats) return false;
    if (now_.kind == AccessKind::atomic && now_.observes) return true;
    const Pattern& other = lists_.pattern_of(earlier);
    const bool is_same_again = earlier.stamp.block == now_.stamp.block && earlier.stamp.agent == now_.stamp.agent &&
                               earlier.first_offset == now_.first_offset && earlier.size == now_.size &&
                               earlier.issuer == now_.issuer && &other == &pattern_;
    return is_same_again || (other.lanes & ~earlier.lanes_in(knowledge_.known)) == 0;
  }

  History& history_;
  AccessLists& lists_;
  const RecordId id_;
  const Record& now_;
  const Pattern& pattern_;
  const Classes conflicts_;
  const std::uint64_t base_;
  const std::uint8_t* const memory_;
  const std::uint8_t* const values_;
  const Knowledge& knowledge_;
  Proxy proxy_ = Proxy::generic;
  const Clock* fenced_ = nullptr;  // Has the writes that have passed the fences for that proxy.

  unsigned lane_ = 0;     // With the next, the cell that is being examined.
  unsigned within_ = 0;   // The offset within the lane's bytes.
  Mask alike_ = 0;        // The lanes for which the same list would give the same outcome.
  LinkId last_list_ = 0;  // The one that was examined last, and what became of it.
  LinkId last_outcome_ = 0;
  LinkId first_added_ = 0;
  LinkId last_added_ = 0;
};

History::History(std::uint64_t bytes, const SealedBlocks* sealed, Report report)
    : lists_(bytes),
      sealed_(sealed),
      report_(std::move(report)),
      has_zones_(bytes <= std::numeric_limits<std::int32_t>::max()),
      zone_shift_(static_cast<unsigned>(std::bit_width(bytes / 64))) {}

[[gnu::always_inline]] inline History::Zones History::zones_of(const Span& span) const {
  const std::uint64_t last_zone = std::min<std::uint64_t>((span.end - 1) >> zone_shift_, 63);
  return ~Zones{0} << (span.begin >> zone_shift_) & ~Zones{0} >> (63 - last_zone);
}

/// Keeps track of the zones, and returns whether the access is a read that can wait.
[[gnu::always_inline]] inline bool History::try_to_postpone(RecordId id) {
  const Record& record = lists_.record(id);
  const Span span = lists_.span_of(record);
  const Zones zones = zones_of(span);
  has_async_ |= record.stamp.is_async();
  if (record.kind != AccessKind::read) {
    written_ |= zones;
    written_span_.include(span);
    if ((zones & read_by_waiting_) != 0) drop_read_under(record);
    if ((zones & read_by_waiting_) != 0) add_waiting_reads();
    return false;
  }
  const bool outlasts_barriers = record.stamp.is_async() && sealed_ == nullptr;
  if (outlasts_barriers || ((zones & written_) != 0 && span.overlaps(written_span_))) return false;
  read_by_waiting_ |= zones;
  waiting_reads_.push_back(id);
  return true;
}

void History::add(const NewAccess& access) {
  if (!early_reads_.empty()) record_early_reads();
  if (lists_.needs_pruning()) {
    add_waiting_reads();
    lists_.prune([this](std::vector<AccessLists::Entry>& list, std::uint32_t offset) { return prune(list, offset); });
  }
  const RecordId id = lists_.add_record(access.record, access.lanes, access.offsets);
  if (!has_zones_ || !try_to_postpone(id)) compare(id, access);
}

[[gnu::noinline]] void History::record_early_reads() {
  for (const EarlyRead& read : early_reads_) {
    VectorRegister offsets;
    for (unsigned row = 0; row < kOctets; ++row) {
      for (unsigned lane = 0; lane < kOctetSize; ++lane)
        offsets[row * kOctetSize + lane] = read.row_starts[row] + lane * read.row_stride;
    }
    try_to_postpone(lists_.add_record(read.record, kAllLanes, offsets));
  }
  early_reads_.clear();
}

/// In `x[i] += y`, the write comes after the read and takes its place, so that need never enter the lists.
void History::drop_read_under(const Record& write) {
  constexpr std::size_t kFew = 16;
  if (waiting_reads_.size() > kFew || write.kind != AccessKind::write || write.strength != Strength::weak ||
      write.stamp.is_async() || lists_.pattern_of(write).overlaps_itself())
    return;
  std::erase_if(waiting_reads_, [&](RecordId id) { return lists_.are_in_place(lists_.record(id), write); });
  read_by_waiting_ = 0;
  for (const RecordId id : waiting_reads_) read_by_waiting_ |= zones_of(lists_.span_of(lists_.record(id)));
}

[[gnu::noinline]] void History::compare(RecordId id, const NewAccess& access) {
  Comparison comparison(*this, id, access.base, access.memory, access.values, access.knowledge);
  comparison.require_fence(access.proxy, access.proxy == Proxy::tensor_map ? access.acquired : access.knowledge.known);
  comparison.run();
}

Span History::covered_with(Span covered, RecordId id) const {
  const Record& read = lists_.record(id);
  if (!is_plain(read) || !is_sealed(read) || !lists_.has_no_gaps(read)) return covered;
  const Span span = lists_.span_of(read);
  if (span.begin > covered.end || span.end < covered.begin) return span;
  covered.include(span);
  return covered;
}

/// A stencil reads each byte many times, but a list needs only one read from a sealed block (see SealedBlocks). So a
/// plain read is skipped if such reads cover its bytes. The next read counts towards that cover, so that a sliding
/// window is added only once it has moved by its own width. That is safe, because the next read is itself either added
/// or covered.
void History::add_waiting_reads() {
  const Knowledge nothing;
  Span covered;
  for (auto id = waiting_reads_.begin(); id != waiting_reads_.end(); ++id) {
    const Record& read = lists_.record(*id);
    const Span with_next = id + 1 != waiting_reads_.end() ? covered_with(covered, id[1]) : covered;
    if (is_plain(read) && with_next.contains(lists_.span_of(read))) continue;
    Comparison(*this, *id, 0, nullptr, nullptr, nothing).run();
    covered = covered_with(covered, *id);
  }
  waiting_reads_.clear();
  read_by_waiting_ = 0;
}

void History::forget(const Span& span) {
  add_waiting_reads();
  lists_.clear(span);
}

void History::note_barrier(bool keeps_writes) {
  early_reads_.clear();
  waiting_reads_.clear();
  read_by_waiting_ = 0;
  if (has_async_ || keeps_writes) return;
  lists_.clear();
  written_ = 0;
  written_span_ = {};
}

bool History::is_sealed(const Record& record) const {
  return sealed_ != nullptr && record.stamp.block < sealed_->size() && (*sealed_)[record.stamp.block];
}

bool History::prune(std::vector<AccessLists::Entry>& list, std::uint32_t offset) const {
  // Looking at the cell's own lanes gives the cell a list of its own, which pays only if the shared one is long.
  constexpr std::size_t kLongList = 128;
  const bool is_long = list.size() > kLongList;
  Classes sealed = 0;
  std::map<std::tuple<std::uint32_t, Agent, Classes>, Mask> newer_lanes;
  AccessLists::Entry* newer_store = nullptr;
  std::size_t kept = 0;
  for (const AccessLists::Entry entry : list) {
    const Record& record = lists_.record(entry.record);
    bool is_needed = true;
    if (is_sealed(record)) {
      is_needed = (std::exchange(sealed, sealed | record.access_class()) & record.access_class()) == 0;
    } else if (is_long) {
      Mask& newer = newer_lanes[{record.stamp.block, record.stamp.agent, record.access_class()}];
      const Mask lanes = record.threads_of(lists_.lanes_at(record, offset));
      is_needed = (lanes & ~std::exchange(newer, newer | lanes)) != 0;
    }
    if (is_needed) list[kept++] = entry;
    if (record.kind != AccessKind::write) continue;
    if (is_needed) newer_store = &list[kept - 1];
    if (!is_needed) newer_store->repeats &= entry.repeats;
  }
  list.resize(kept);
  return !is_long;
}

}  // namespace cubin::emulator::races
