#include "emulator/cluster_barrier.hpp"

#include <utility>

#include "emulator/cluster.hpp"

namespace cubin::emulator {

void ClusterBarrier::reset() {
  awaited_ = cluster_.blocks().size() * cluster_.blocks().front().warps().size();
  arrived_ = 0;
  states_.assign(awaited_, State::absent);
}

ClusterBarrier::State& ClusterBarrier::state_of(const Warp& warp) {
  return states_[warp.block().info().rank * warp.block().warps().size() + warp.index()];
}

void ClusterBarrier::arrive(Warp& warp, bool releases) {
  if (std::exchange(state_of(warp), State::arrived) == State::arrived)
    warp.fault(first_lane(warp.live()),
               "arrived at the cluster's barrier twice in one phase; barrier.cluster.wait must come between");
  warp.block().notify(&Observer::on_cluster_arrival, warp.actor(kAllLanes), releases);
  ++arrived_;
  if (--awaited_ == 0) complete_phase();
}

void ClusterBarrier::wait(Warp& warp) {
  if (state_of(warp) == State::may_pass) return pass(warp);
  warp.wait_at_barrier(kClusterBarrier);
}

void ClusterBarrier::note_exit(const Warp& warp) {
  if (state_of(warp) != State::arrived && --awaited_ == 0 && arrived_ != 0) complete_phase();
}

void ClusterBarrier::pass(Warp& warp) {
  state_of(warp) = State::absent;
  warp.block().notify(&Observer::on_cluster_wait, warp.actor(kAllLanes));
}

void ClusterBarrier::complete_phase() {
  const auto for_each_warp = [this](const auto& visit) {
    for (Block& block : cluster_.blocks()) std::ranges::for_each(block.warps(), visit);
  };
  for_each_warp([this](Warp& warp) {
    if (state_of(warp) != State::arrived)
      warp.block().notify(&Observer::on_cluster_arrival, warp.actor(kAllLanes), /*releases=*/true);
  });
  cluster_.blocks().front().notify(&Observer::on_cluster_barrier);
  arrived_ = 0;
  for_each_warp([this](Warp& warp) {
    state_of(warp) = State::may_pass;
    awaited_ += warp.live() != 0 ? 1 : 0;
    if (warp.barrier() != kClusterBarrier) return;
    warp.leave_barrier();
    pass(warp);
  });
}

}  // namespace cubin::emulator
