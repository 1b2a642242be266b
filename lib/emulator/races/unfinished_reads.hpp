#pragma once

#include <map>

#include "emulator/races/history.hpp"

namespace cubin::emulator::races {

/// Each thread's latest bulk copy from its block's shared memory, until the thread has waited for it.
class UnfinishedReads {
 public:
  void add(const Record& read, std::uint32_t offset) {
    Race& race = by_thread_[read.first_thread + read.issuer];
    if (race.later.stamp.time != read.stamp.time) race = {Race::Cause::exit_during_copy, read, 0, read, 0, offset};
  }

  void complete(const Actor& actor, std::uint32_t last_copy) {
    std::erase_if(by_thread_, [&](const auto& entry) {
      const Record& read = entry.second.later;
      return read.first_thread == actor.first_thread && (actor.lanes & bit_of(read.issuer)) != 0 &&
             read.stamp.time <= last_copy;
    });
  }

  [[nodiscard]] std::optional<Race> race_with_exit() const {
    return by_thread_.empty() ? std::nullopt : std::optional(by_thread_.begin()->second);
  }

 private:
  std::map<unsigned, Race> by_thread_;
};

}  // namespace cubin::emulator::races
