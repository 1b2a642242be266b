#include "emulator/mbarrier_waits.hpp"

#include "support/format.hpp"

namespace cubin::emulator {

void MbarrierWaits::note_test(std::uint32_t mbarrier, const Actor& actor, bool has_passed) {
  Progress& progress = mbarriers_[mbarrier];
  Waiter& waiter = progress.waiters[actor.first_thread];
  if (has_passed) {
    waiter = {progress.phases, std::nullopt};
  } else {
    waiter.failed_test = actor;
  }
}

std::string MbarrierWaits::describe_missed_phases(const BlockInfo& block) const {
  std::string text;
  for (const auto& [mbarrier, progress] : mbarriers_) {
    for (const auto& [first_thread, waiter] : progress.waiters) {
      const std::uint64_t missed = progress.phases - waiter.phases_seen;
      if (!waiter.failed_test || missed < 2) continue;
      text += formatted(
          "\n{} has missed {} phases of the mbarrier at {}, so the parity that it waits for has come round again\nat {}"
          "\na producer must wait until the consumers are done with a stage before it fills the stage again",
          block.thread_name(first_thread + first_lane(waiter.failed_test->lanes)), missed, block.shared_place(mbarrier),
          block.location_of(waiter.failed_test->step));
      break;
    }
  }
  return text;
}

}  // namespace cubin::emulator
