#pragma once

#include <map>

#include "emulator/observer.hpp"

namespace cubin::emulator {

/// How far a block's warps are behind its mbarriers, for messages. A wait knows only a phase's parity, so a warp that
/// falls two phases behind waits for ever. An mbarrier is given by its offset in the block's storage.
class MbarrierWaits {
 public:
  void clear() { mbarriers_.clear(); }
  void initialize(std::uint32_t mbarrier) { mbarriers_.erase(mbarrier); }
  void complete_phase(std::uint32_t mbarrier) { ++mbarriers_[mbarrier].phases; }
  void note_test(std::uint32_t mbarrier, const Actor& actor, bool has_passed);

  /// For each mbarrier at which a warp waits that has missed phases, some lines that start with a line break.
  [[nodiscard]] std::string describe_missed_phases(const BlockInfo& block) const;

 private:
  struct Waiter {
    std::uint64_t phases_seen = 0;
    std::optional<Actor> failed_test;
  };
  struct Progress {
    std::uint64_t phases = 0;
    std::map<std::uint32_t, Waiter> waiters;  ///< By first thread.
  };

  std::map<std::uint32_t, Progress> mbarriers_;
};

}  // namespace cubin::emulator
