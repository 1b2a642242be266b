#pragma once

#include "emulator/warp.hpp"

namespace cubin::emulator {

class Cluster;

/// barrier.cluster. A warp arrives, goes on, and later waits. A phase is complete when each of the cluster's warps has
/// arrived or exited.
class ClusterBarrier {
 public:
  explicit ClusterBarrier(Cluster& cluster) : cluster_(cluster) {}

  /// Call when the cluster's blocks have started.
  void reset();

  void arrive(Warp& warp, bool releases);
  void wait(Warp& warp);

  /// The warp's last lane has exited.
  void note_exit(const Warp& warp);

  void add_to(StateHash& hash) const { hash.add_all(states_); }

 private:
  enum class State : std::uint8_t {
    absent,
    arrived,
    may_pass,  ///< The phase at which it arrived is complete, and it has not yet waited.
  };

  State& state_of(const Warp& warp);
  void pass(Warp& warp);
  void complete_phase();

  Cluster& cluster_;
  std::vector<State> states_;  // By rank, and then by warp.
  std::size_t arrived_ = 0;
  std::size_t awaited_ = 0;  // The warps that have neither arrived nor exited.
};

}  // namespace cubin::emulator
