// The emulator makes a bulk copy at once, so its mbarrier's phase is often complete sooner than it need be on a GPU.
// Only a thread that has seen the phase complete, itself or through others, may count on that. For any other, the
// mbarrier may still be in that phase: a wait for the next one's parity then passes at once, and a copy's bytes count
// towards it.
#pragma once

#include <algorithm>

#include "emulator/races/clock.hpp"

namespace cubin::emulator::races {

/// The latest phases of one mbarrier.
class CopyPhases {
 public:
  struct Phase {
    Stamp copy;  ///< Its last one.
    Mask issuers = 0;
    std::uint64_t bytes = 0;
    Clock released;  ///< Once it is complete.

    /// True too if it had no copy, as it then ends with its arrivals.
    [[nodiscard]] bool is_seen_by(const Clock& clock) const {
      return issuers == 0 || (clock.lanes_at(copy) & issuers) != 0;
    }
  };

  void add_copy(const Stamp& copy, Mask issuers, std::uint32_t bytes) {
    phases_[0] = {copy, issuers, phases_[0].bytes + bytes, {}};
  }

  void complete(const Clock& released) {
    phases_[0].released = released;
    std::shift_right(phases_.begin(), phases_.end(), 1);
    phases_[0] = {};
  }

  /// The phase that was completed `count` phases ago, from 1 to 3.
  [[nodiscard]] const Phase& ago(unsigned count) const { return phases_[count]; }

 private:
  std::array<Phase, 4> phases_;
};

}  // namespace cubin::emulator::races
