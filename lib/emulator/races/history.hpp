// The rules that say when two accesses race, applied to one region or to one block's shared memory.
//
// Two accesses to a byte conflict if at least one of them writes, unless both are strong and each is within the other's
// scope. They race if they conflict and neither happens before the other. Each new access is compared with all that its
// bytes' lists hold, and an access leaves a list only when another one there would race whenever it would. So no race
// of the schedule that ran is missed, however many threads read a byte.
//
// Threads may store the value that another is storing, and a read then needs to come after only one of those stores.
#pragma once

#include "emulator/races/access_lists.hpp"
#include "emulator/races/synchronization.hpp"

namespace cubin::emulator::races {

struct Race {
  enum class Cause : std::uint8_t {
    no_order,
    no_acquire,      ///< The later thread has seen a flag that would order the two, but has not acquired it.
    narrow_scope,    ///< Both are strong, but one only within its block or cluster.
    no_proxy_fence,  ///< The write happens before the read, but has passed no fence for the read's proxy.
    no_map_acquire,  ///< It has, but the read is of a tensor map that the block has not acquired since.
    // The rest are harmless on today's GPUs.
    no_acquire_after_ticket,  ///< no_acquire, in the last block of a reduction. Its cache cannot have the data yet.
    byte_in_atomic_word,      ///< An atomic on a word, and an access to only some of its bytes.
    noncoherent_read,         ///< The write happens before the read, but the read's cache is not told of it.
    volatile_use,             ///< Both are strong, but volatile is all that keeps them apart.
    exit_during_copy,         ///< The block ends while a bulk copy may still read it. Both records are that read.
  };

  Cause cause;
  Record earlier;
  unsigned earlier_lane;
  Record later;
  unsigned later_lane;
  std::uint64_t offset;  ///< Of the later access.

  [[nodiscard]] bool is_harmless() const { return cause >= Cause::no_acquire_after_ticket; }
};

/// An access by lanes that know the same.
struct NewAccess {
  const Record& record;
  Mask lanes;
  std::uint64_t base;  ///< This and the rest are as in AccessEvent.
  const VectorRegister& offsets;
  const std::uint8_t* memory;
  const std::uint8_t* values;
  const Knowledge& knowledge;
  Proxy proxy = Proxy::generic;  ///< For a read that sees ordinary writes only past a fence (proxies.hpp).
  Clock acquired{};              ///< For a tensor map: the clock at which the block acquired it.
};

/// For each block, whether its cluster has ended without releasing anything to others. Such a block's accesses will
/// race with every later one that conflicts, so a list needs only one of them.
using SealedBlocks = std::vector<bool>;

class History {
 public:
  using Report = std::function<void(const Race&)>;

  /// `sealed` is null for a block's shared memory.
  History(std::uint64_t bytes, const SealedBlocks* sealed, Report report);

  /// Reports the access's races, and remembers it.
  void add(const NewAccess& access);

  /// An ordinary read by a whole warp (AccessEvent::row_stride), of shared memory that nothing has written since the
  /// last barrier. Most accesses of a tiled kernel are such, and the next barrier drops them unseen.
  struct EarlyRead {
    Record record;
    std::array<std::uint32_t, kOctets> row_starts;
    std::uint32_t row_stride;
  };

  /// A quicker add(), for the caller to fill in. Null if it is too late for that.
  EarlyRead* add_early_read() {
    constexpr std::size_t kMost = 4096;
    if (written_ != 0 || !waiting_reads_.empty() || early_reads_.size() == kMost) return nullptr;
    return &early_reads_.emplace_back();
  }

  /// All accesses so far, other than asynchronous ones, happen before all that are to come. Writes must still be kept
  /// if a later read may need a proxy fence after them.
  void note_barrier(bool keeps_writes = false);

  void forget(const Span& span);

 private:
  class Comparison;

  /// A bit for each 64th of the memory.
  using Zones = std::uint64_t;

  [[nodiscard]] Zones zones_of(const Span& span) const;
  [[nodiscard]] bool is_sealed(const Record& record) const;
  /// `covered` has only bytes that sealed blocks have read with plain loads. Returns it extended by another such read,
  /// or that read's own span if the two are apart. Any other read leaves it as it is.
  [[nodiscard]] Span covered_with(Span covered, RecordId id) const;
  bool try_to_postpone(RecordId id);
  void drop_read_under(const Record& write);
  void record_early_reads();
  void compare(RecordId id, const NewAccess& access);
  void add_waiting_reads();
  bool prune(std::vector<AccessLists::Entry>& list, std::uint32_t offset) const;

  AccessLists lists_;
  const SealedBlocks* sealed_;
  Report report_;

  // A read cannot race until something writes near it, so until then it waits outside the lists. In shared memory,
  // nearly all such reads are dropped at the next barrier. In a region, their blocks are mostly sealed by the time they
  // go in.
  bool has_zones_;  // Not if a pattern's offsets could overflow.
  unsigned zone_shift_;
  Zones written_ = 0;
  Span written_span_;
  Zones read_by_waiting_ = 0;
  std::vector<RecordId> waiting_reads_;
  std::vector<EarlyRead> early_reads_;  // They come before all that wait.
  bool has_async_ = false;
};

}  // namespace cubin::emulator::races
