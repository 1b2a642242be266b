// For each cell of some memory, a list of the accesses that may still race, newest first.
//
// A list for each of millions of cells would not fit, but neighbouring cells have nearly always had the same history.
// So an access is recorded once for its whole warp, with the pattern of its lanes' offsets, from which the lanes that
// touched any one cell can be worked out. Lists are immutable and share their tails, and a cell is just the number of
// its list's first link. A cell is as large as the smallest access so far.
//
// Cells lie in lines of eight. A line holds one list for all its cells until an access treats them differently, and
// splits it. So a warp that accesses consecutive elements mostly changes four words, not 32.
#pragma once

#include <functional>
#include <utility>

#include "emulator/observer.hpp"
#include "emulator/races/clock.hpp"

namespace cubin::emulator::races {

enum class Strength : std::uint8_t {
  weak,
  volatile_data,  ///< Volatile, and not a poll.
  block,          ///< Strong, but only among its block's threads.
  cluster,
  device,
};
inline constexpr unsigned kStrengths = 5;

/// A bit for each combination of AccessKind and Strength.
using Classes = std::uint16_t;

constexpr Classes class_of(AccessKind kind, Strength strength) {
  return static_cast<Classes>(1U << (kStrengths * static_cast<unsigned>(kind) + static_cast<unsigned>(strength)));
}

/// One warp's access.
struct Record {
  Stamp stamp;
  std::uint32_t step = 0;
  std::uint32_t first_offset = 0;  ///< That of its first lane. Only the low 32 bits, as in all offsets here.
  std::uint32_t pattern = 0;
  std::uint16_t first_thread = 0;
  std::uint8_t size = 0;
  AccessKind kind = AccessKind::read;
  Strength strength = Strength::weak;
  bool observes : 1 = false;      ///< It is a strong read whose result is used.
  bool is_tentative : 1 = false;  ///< A conditional atomic, or a load that may be the guess for one.
  bool is_noncoherent : 1 = false;
  Engine engine = Engine::cp_async;  ///< If the stamp is asynchronous.
  std::uint8_t issuer = kWarpSize;   ///< The lane that issued it, if the pattern's lanes are pieces of one copy.

  [[nodiscard]] bool is_in_pieces() const { return issuer != kWarpSize; }

  /// The lanes of the warp that are behind some of the pattern's.
  [[nodiscard]] Mask threads_of(Mask lanes) const { return is_in_pieces() ? bit_of(issuer) : lanes; }

  /// The pattern's lanes that happen before the clock.
  [[nodiscard]] Mask lanes_in(const Clock& clock) const {
    const Mask lanes = clock.lanes_at(stamp);
    if (!is_in_pieces()) return lanes;
    return (lanes & bit_of(issuer)) != 0 ? kAllLanes : 0;
  }

  [[nodiscard]] Classes access_class() const { return class_of(kind, strength); }

  /// Whether the two conflict with the same accesses.
  [[nodiscard]] bool is_like(const Record& other) const {
    const bool is_excused_alike = is_tentative == other.is_tentative || kind != AccessKind::read;
    return kind == other.kind && strength == other.strength && is_excused_alike && is_in_scope(other);
  }

  /// False if this access is strong only within a block or a cluster, and the other is from outside that.
  [[nodiscard]] bool is_in_scope(const Record& other) const {
    if (strength == Strength::block) return stamp.block == other.stamp.block;
    return strength != Strength::cluster || stamp.cluster() == other.stamp.cluster();
  }
};

/// Where the lanes of an access are, from its first lane. A step mostly repeats its pattern, which is then shared.
struct Pattern {
  VectorRegister offsets{};  ///< 0 in the lanes that take no part.
  Mask lanes = 0;
  std::int32_t lowest = 0;  ///< Of the offsets, as is the next.
  std::int32_t highest = 0;
  Mask row_starts = 0;  ///< The lanes from which eight in a row access consecutive elements of `size` bytes.
  std::uint8_t size = 0;
  mutable std::optional<bool> has_duplicates{};

  /// Whether two lanes have the same offset.
  [[nodiscard]] bool overlaps_itself() const { return has_duplicates ? *has_duplicates : find_duplicates(); }
  bool find_duplicates() const;
};

using RecordId = std::uint32_t;
using LinkId = std::uint32_t;  ///< 0 is the empty list.

struct Link {
  RecordId record;
  LinkId next;
  LinkId next_unlike;  ///< The next link whose record is not like this one's.
  Classes classes;     ///< Of the whole list from here on.
  bool repeats;        ///< It is a store of the same value as the next store in the list.
};

class AccessLists {
 public:
  static constexpr unsigned kLineCells = kOctetSize;

  explicit AccessLists(std::uint64_t bytes);

  /// Makes cells no larger than `size`, which is a power of 2.
  void refine(unsigned size) {
    if (size < cell_size()) split_cells(static_cast<unsigned>(std::countr_zero(size)));
  }
  [[nodiscard]] unsigned cell_shift() const { return shift_; }
  [[nodiscard]] unsigned cell_size() const { return 1U << shift_; }

  /// The cell with this index, whose line it splits. Pass what it holds through list_in().
  [[nodiscard]] LinkId& cell(std::uint64_t index) {
    if (lines_[index / kLineCells] != kSplit) split_line(index / kLineCells);
    return cells_[index];
  }

  /// What stands for all cells of the line from this one on. Null if they differ, or if no line starts there.
  [[nodiscard]] LinkId* line_from(std::uint64_t index) {
    if (index % kLineCells != 0) return nullptr;
    LinkId& line = lines_[index / kLineCells];
    return line != kSplit || join_line(index / kLineCells) ? &line : nullptr;
  }

  [[nodiscard]] LinkId list_in(LinkId cell) const { return cell >= first_link_ ? cell : 0; }

  [[nodiscard]] const Link& link(LinkId id) const { return links_[id - first_link_]; }
  [[nodiscard]] const Record& record(RecordId id) const { return records_[id]; }
  [[nodiscard]] const Pattern& pattern_of(const Record& record) const { return patterns_[record.pattern]; }
  [[nodiscard]] LinkId next_link_id() const { return first_link_ + static_cast<LinkId>(links_.size()); }

  /// The record's lanes that touched the byte at `offset`.
  [[nodiscard]] Mask lanes_at(const Record& record, std::uint32_t offset) const;

  // These two are only for memory of under 2 GiB, where a pattern's offsets cannot overflow.
  [[nodiscard]] Span span_of(const Record& record) const {
    const Pattern& pattern = pattern_of(record);
    return {record.first_offset + static_cast<std::uint32_t>(pattern.lowest),
            record.first_offset + static_cast<std::uint32_t>(pattern.highest) + record.size};
  }
  [[nodiscard]] bool has_no_gaps(const Record& record) const;

  /// Sets the record's first offset and pattern.
  RecordId add_record(const Record& record, Mask lanes, const VectorRegister& offsets);
  LinkId add_link(RecordId record, LinkId next, bool repeats);

  /// Whether the same lanes of the same warp are at the same places in both.
  [[nodiscard]] bool are_in_place(const Record& a, const Record& b) const {
    return a.first_offset == b.first_offset && a.stamp.block == b.stamp.block && a.stamp.agent == b.stamp.agent &&
           (a.pattern == b.pattern || have_equal_patterns(a, b));
  }

  /// Empties all lists, in constant time.
  void clear();
  void clear(const Span& span);

  /// Counts work that shorter lists would have saved.
  void note_work(std::size_t steps) { work_ += steps; }
  [[nodiscard]] bool needs_pruning() const { return work_ > work_limit_; }

  struct Entry {
    RecordId record;
    bool repeats;
  };

  /// Removes entries from the list of the cell at `offset`. Returns whether it would remove the same ones in any cell.
  using Pruner = std::function<bool(std::vector<Entry>& list, std::uint32_t offset)>;

  /// Prunes every list, and frees what none uses any more. All ids change.
  void prune(const Pruner& pruner);

 private:
  static constexpr unsigned kLargestShift = 4;
  static constexpr std::size_t kLeastWork = 32768;
  static constexpr std::size_t kBytesForWork = 32;
  static constexpr LinkId kSplit = ~LinkId{0};

  /// Pruning looks at all of the memory, so it must wait for work in proportion.
  [[nodiscard]] std::size_t least_work_limit() const { return std::max(kLeastWork, bytes_ / kBytesForWork); }

  void split_line(std::uint64_t line) {
    std::fill_n(&cells_[line * kLineCells], kLineCells, std::exchange(lines_[line], kSplit));
  }
  [[nodiscard]] bool have_equal_patterns(const Record& a, const Record& b) const;
  bool join_line(std::uint64_t line);
  void split_cells(unsigned shift);
  std::uint32_t add_pattern(const VectorRegister& offsets, Mask lanes, std::uint8_t size);
  void drop_unused_records();

  std::uint64_t bytes_;
  unsigned shift_ = kLargestShift + 2;  // There are no cells until the first access.
  ZeroedArray<LinkId> lines_;
  ZeroedArray<LinkId> cells_;  // Only those of split lines are used.
  LinkId first_link_ = 1;      // Cells with lower numbers are empty.
  std::vector<Link> links_;
  std::vector<Record> records_;
  std::vector<Pattern> patterns_;
  std::array<std::uint32_t, 64> recent_patterns_{};  // By step. They may be out of date.
  std::size_t work_ = 0;
  std::size_t work_limit_;
};

}  // namespace cubin::emulator::races
