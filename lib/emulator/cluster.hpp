#pragma once

#include <list>

#include "emulator/block.hpp"
#include "emulator/transaction.hpp"

namespace cubin::emulator {

/// A warp's cp.async that has read its source, but whose data reaches shared memory only when a lane waits for it.
/// `lanes` are those that have not yet waited.
struct PendingCopy : AsyncEvent {
  const Warp* warp;
  PerLane<std::uint64_t> groups;  ///< How many groups each lane had committed when it issued the copy.
  std::array<std::uint8_t, kWarpSize * 16> bytes;
};

/// Blocks that are resident together, and the unit that a grid is run in. Launches with clusters of several blocks are
/// not supported, so each has one. The object is reused for cluster after cluster.
class Cluster {
 public:
  /// What happened in one round.
  struct Round {
    bool is_finished = false;
    bool polled = false;  ///< A thread may be waiting for another cluster.
    bool wrote_global = false;
  };

  Cluster(const Launch& launch, Transaction& memory) : transaction(memory), scheduler(launch.seed) {
    blocks_.emplace_back(*this, launch);
  }

  /// Becomes the `position`th cluster of the grid to start.
  void start(std::uint64_t position);

  /// Gives each warp that can run one time slice. Throws a deadlock if none can.
  Round run_round();

  /// Throws a Violation that lists where threads are waiting. `detail` ends its first line.
  [[noreturn]] void report_deadlock(std::string_view detail) const;

  [[nodiscard]] std::uint64_t steps_run() const { return steps_run_; }
  void add_to(StateHash& hash) const;

  Transaction& transaction;
  Scheduler scheduler;
  std::list<PendingCopy> async_queue;  ///< All asynchronous work in flight, in order of issue.
  Round round;                         ///< The one in progress.

 private:
  std::list<Block> blocks_;
  std::uint64_t steps_run_ = 0;
};

}  // namespace cubin::emulator
