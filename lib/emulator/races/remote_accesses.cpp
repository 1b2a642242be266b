#include "emulator/races/remote_accesses.hpp"

namespace cubin::emulator::races {

void RemoteAccesses::add(const Record& record, const AccessEvent& event, Mask lanes) {
  Latest& latest = latest_[{record.stamp.block, record.stamp.agent}];
  for_each_lane(record.is_in_pieces() ? bit_of(first_lane(lanes)) : lanes, [&](unsigned lane) {
    const RemoteAccess access = RemoteAccess::of(record, event, lane);
    latest.accesses[access.lane] = access;
    latest.lanes |= bit_of(access.lane);
  });
}

const RemoteAccess* RemoteAccesses::find_not_before(const Clock& clock) const {
  for (const auto& [agent, latest] : latest_) {
    for (Mask lanes = latest.lanes; lanes != 0; lanes &= lanes - 1) {
      const RemoteAccess& access = latest.accesses[first_lane(lanes)];
      if ((clock.lanes_at(access.record.stamp) & bit_of(access.lane)) == 0) return &access;
    }
  }
  return nullptr;
}

}  // namespace cubin::emulator::races
