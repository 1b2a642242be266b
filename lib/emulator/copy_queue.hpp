#pragma once

#include <algorithm>
#include <vector>

#include "emulator/payload.hpp"

namespace cubin::emulator {

/// A warp's copies that are in flight on one Engine, and the groups that its lanes have committed them in. Copies
/// complete in the order of their numbers (AsyncCopy::number).
class CopyQueue {
 public:
  /// A copy whose data reaches shared memory only when a lane waits for it. `lanes` have not yet waited.
  struct Pending {
    std::uint32_t number;
    Mask lanes;
    std::uint8_t size;
    Addresses destinations;
    Payload payload;
  };

  void clear() {
    groups_.clear();
    pending_.clear();
  }

  void add(const Pending& copy) { pending_.push_back(copy); }

  /// Whether so many copies are pending that they should complete with no wait, as a GPU's may.
  [[nodiscard]] bool is_full() const { return pending_.size() >= kMaxPending; }

  /// Ends a group of the lanes' copies, with the one of that number.
  void commit(Mask lanes, std::uint32_t last_copy) {
    // A lane's older groups complete with the oldest that a wait can name, so they need not be listed.
    if (groups_.size() >= kMaxGroups) forget(kAllLanes, kMaxKept + 1, [](Mask, std::uint32_t) {});
    groups_.push_back({lanes, last_copy});
  }

  /// Forgets all but each lane's `kept` latest groups. Calls `complete(lanes, last_copy)` for the latest of those.
  template <typename Complete>
  void wait(Mask lanes, std::uint32_t kept, const Complete& complete) {
    forget(lanes, std::min(kept, kMaxKept), complete);
  }

  /// Takes the lanes' pending copies up to `last_copy` out of the queue, and calls `write(copy, lanes)` for each.
  template <typename Write>
  void take(Mask lanes, std::uint32_t last_copy, const Write& write) {
    for (Pending& copy : pending_) {
      if (copy.number > last_copy || (copy.lanes & lanes) == 0) continue;
      write(copy, copy.lanes & lanes);
      copy.lanes &= ~lanes;
    }
    std::erase_if(pending_, [](const Pending& copy) { return copy.lanes == 0; });
  }

 private:
  static constexpr std::uint32_t kMaxKept = 63;  // ptxas lowers the operand of a wait to this.
  static constexpr std::size_t kMaxGroups = std::size_t{2} * kWarpSize * (kMaxKept + 1);
  static constexpr std::size_t kMaxPending = 1024;

  struct Group {
    Mask lanes;
    std::uint32_t last_copy;
  };

  template <typename Complete>
  void forget(Mask lanes, std::uint32_t kept, const Complete& complete) {
    PerLane<std::uint32_t> later{};
    Mask done = 0;
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      Mask due = 0;
      for_each_lane(group->lanes & lanes & ~done,
                    [&](unsigned lane) { due |= later[lane]++ == kept ? bit_of(lane) : 0; });
      if (due != 0) complete(due, group->last_copy);
      done |= due;
      group->lanes &= ~done;
    }
    std::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
  }

  std::vector<Group> groups_;
  std::vector<Pending> pending_;
};

}  // namespace cubin::emulator
