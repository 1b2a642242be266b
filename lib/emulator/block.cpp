#include "emulator/block.hpp"

#include "emulator/cluster.hpp"
#include "support/format.hpp"

namespace cubin::emulator {

Block::Block(Cluster& cluster, const Launch& launch, std::uint32_t rank)
    : cluster_(cluster),
      launch_(launch),
      is_checked_(!launch.observers.empty() || launch.tracks_unset),
      info_(launch.program, launch.grid, launch.block, launch.dynamic_shared, launch.cluster, rank),
      poisoner_(launch.poison, launch.tracks_unset),
      shared_(info_.shared_bytes),
      windows_(launch.program.window_count) {
  const std::uint32_t warp_count = (info_.thread_count() + kWarpSize - 1) / kWarpSize;
  warps_.reserve(warp_count);
  for (std::uint32_t index = 0; index < warp_count; ++index) warps_.emplace_back(*this, cluster.scheduler, index);
  for (Warp& warp : warps_) warp.compute_invariants();
  if (program().has_wgmma) warpgroups_.resize((warp_count + Warpgroup::kWarps - 1) / Warpgroup::kWarps);
}

void Block::start(std::uint64_t cluster_index) {
  info_.index = cluster_index * info_.cluster_blocks + info_.rank;
  coordinates_ = info_.coordinates_of(info_.index);
  ticks_ = copies_issued_ = 0;
  poisoner_.fill(shared_, 0, shared_.size());
  for (Warp& warp : warps_) warp.reset();
  for (Warpgroup& warpgroup : warpgroups_) warpgroup.reset(program().register_count);
  live_warps_ = static_cast<std::uint32_t>(warps_.size());
  if (std::exchange(open_barriers_, 0) != 0) barriers_.fill({});
  incoming_.clear();
  mbarrier_waits_.clear();
  observers_.clear();
}

bool Block::run_round() {
  bool has_run = false;
  const Order order = cluster_.scheduler.order_of(warps_.size());
  for (std::size_t position = 0; position < warps_.size(); ++position)
    has_run |= warps_[order[position]].run_time_slice();
  return has_run;
}

std::uint32_t Block::unset_site(UnsetSite::Kind kind, std::uint32_t step, const void* object,
                                const std::function<std::string()>& name) {
  std::uint32_t& number = unset_sites_[{kind, step, object}];
  if (number == 0)
    number = launch_.module.memory().unset_sites.number_of({kind, name ? name() : "", info_.location_of(step)});
  return number;
}

void Block::note_exit(const Warp& warp) {
  if (warp.live() != 0) return;
  if (--live_warps_ == 0) notify(&Observer::on_end);
  for_each_lane(open_barriers_, [this](unsigned barrier) { release_if_complete(barrier); });
  cluster_.barrier.note_exit(warp);
}

void Block::arrive(Warp& warp, const Arrival& arrival) {
  Barrier& barrier = barriers_.at(arrival.barrier);
  open_barriers_ |= 1U << arrival.barrier;
  ++barrier.warps;
  if (arrival.threads || barrier.total.threads) barrier.total.threads = arrival.threads;
  barrier.total.true_votes += arrival.true_votes;
  barrier.total.votes += arrival.votes;
  if (arrival.waits) {
    warp.wait_at_barrier(arrival.barrier);
  } else {
    notify(&Observer::on_barrier_arrival, warp.actor(warp.live()), arrival.barrier);
  }
  if (arrival.threads || barrier.warps >= live_warps_) release_if_complete(arrival.barrier);
}

/// A warp counts as 32 threads even if it has fewer, and a barrier does not wait for threads that have exited.
void Block::release_if_complete(unsigned number) {
  Barrier& barrier = barriers_[number];
  const auto is_waiting = [number](const Warp& warp) { return warp.barrier() == number; };
  const std::uint64_t all_threads = warps_.size() * kWarpSize;
  const std::uint64_t wanted = barrier.total.threads.value_or(all_threads);
  const auto lacks_only_exited = [&] {
    return wanted <= all_threads && barrier.warps >= live_warps_ &&
           std::count_if(warps_.begin(), warps_.end(), is_waiting) == live_warps_;
  };
  const bool is_short = barrier.warps * kWarpSize < wanted;
  if (is_short && !lacks_only_exited()) return;

  WarpMask ordered = 0;
  std::uint64_t slept = 0;
  for (const Warp& warp : warps_) slept = std::max(slept, warp.slept);
  for (Warp& warp : warps_) {
    if (is_waiting(warp) || is_short) ordered |= WarpMask{1} << warp.index();
    if (!is_waiting(warp)) continue;
    warp.leave_barrier();
    warp.slept = slept;
    if (barrier.total.votes == 0) continue;
    warp.registers(kFirstExchange)->fill(barrier.total.true_votes);
    warp.registers(kFirstExchange + 1)->fill(barrier.total.votes);
  }
  notify(&Observer::on_barrier, number, ordered);
  barrier = {};
  open_barriers_ &= ~(1U << number);
}

std::string Block::describe_waiting() const {
  struct Group {
    std::uint32_t first_thread = 0;
    std::uint64_t count = 0;
  };
  std::map<std::pair<std::uint32_t, std::string>, Group> groups;
  for (const Warp& warp : warps_) {
    for (const auto& [step, lanes, activity] : warp.positions()) {
      Group& group = groups.try_emplace({step, activity}, Group{warp.first_thread() + first_lane(lanes)}).first->second;
      group.count += static_cast<unsigned>(std::popcount(lanes));
    }
  }
  const std::string threads = joined(groups, "", [this](const auto& entry) {
    const auto& [place, group] = entry;
    return formatted("\n{} {} {} at {}", info_.thread_name(group.first_thread),
                     group.count > 1 ? formatted("and {} more wait", group.count - 1) : "waits", place.second,
                     info_.location_of(place.first));
  });
  return threads + describe_stuck_mbarriers();
}

void Block::add_to(StateHash& hash) const {
  hash.add_all(ByteView(shared_.values(), shared_.size()));
  for (const Warp& warp : warps_) warp.add_to(hash);
  for (const Barrier& barrier : barriers_) hash.add(barrier.warps);
}

}  // namespace cubin::emulator
