#pragma once

#include <map>

#include "emulator/races/access_lists.hpp"

namespace cubin::emulator::races {

/// One thread's access to the shared memory of another block.
struct RemoteAccess {
  Record record;
  unsigned lane = 0;
  std::uint32_t offset = 0;  ///< In that block's storage.

  /// `lane` is one of the event's, and so may stand for a piece of a copy.
  static RemoteAccess of(const Record& record, const AccessEvent& event, unsigned lane) {
    return {record, first_lane(record.threads_of(bit_of(lane))), event.offsets[lane]};
  }
};

/// The accesses by other blocks to one block's shared memory, which must all come before its exit. It keeps each
/// thread's latest, and the latest of each of its agents.
class RemoteAccesses {
 public:
  void add(const Record& record, const AccessEvent& event, Mask lanes);

  /// One that does not happen before the clock, or null.
  [[nodiscard]] const RemoteAccess* find_not_before(const Clock& clock) const;

 private:
  struct Latest {
    Mask lanes = 0;
    PerLane<RemoteAccess> accesses;
  };

  std::map<std::pair<std::uint32_t, Agent>, Latest> latest_;  // By block and agent.
};

}  // namespace cubin::emulator::races
