#pragma once

#include <deque>

#include "emulator/block.hpp"
#include "emulator/cluster_barrier.hpp"
#include "emulator/transaction.hpp"

namespace cubin::emulator {

/// Blocks that are resident together and can reach each other's shared memory, and the unit that a grid is run in.
/// In a launch without clusters, each has one block. The object is reused for cluster after cluster.
class Cluster {
 public:
  /// What happened in one round.
  struct Round {
    bool is_finished = false;
    bool polled = false;  ///< A thread may be waiting for another cluster.
    bool wrote_global = false;
  };

  Cluster(const Launch& launch, Transaction& memory);

  /// Becomes the cluster with this index in the grid.
  void start(std::uint64_t index);

  /// Gives each warp that can run one time slice. Throws a deadlock if none can.
  Round run_round();

  /// A line for each place at which threads are waiting.
  [[nodiscard]] std::string describe_waiting() const;

  /// `detail` ends the Violation's first line.
  [[noreturn]] void report_deadlock(std::string_view detail) const;

  /// By rank.
  [[nodiscard]] std::deque<Block>& blocks() { return blocks_; }

  [[nodiscard]] std::uint64_t steps_run() const { return steps_run_; }
  void add_to(StateHash& hash) const;

  Transaction& transaction;
  Scheduler scheduler;
  ClusterBarrier barrier{*this};
  Round round;  ///< The one in progress.

 private:
  std::deque<Block> blocks_;
  std::uint64_t steps_run_ = 0;
};

}  // namespace cubin::emulator
