#include "emulator/block.hpp"

#include "emulator/address_map.hpp"
#include "support/error.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {

Block::Block(const Launch& launch, Transaction& transaction) : launch_(launch), transaction_(transaction) {
  const auto add_window = [this](const SharedVariable& variable) {
    windows_.push_back({variable, static_cast<std::uint32_t>(shared_.size())});
    shared_.resize(align_up(shared_.size() + variable.size, 16));
  };
  std::for_each(program().shared_variables.begin(), program().shared_variables.end(), add_window);
  add_window({"", kDynamicSharedBase, launch.dynamic_shared});
  const auto warp_count = static_cast<std::uint32_t>(align_up(thread_count(), kWarpSize) / kWarpSize);
  warps_.reserve(warp_count);
  for (std::uint32_t index = 0; index < warp_count; ++index) warps_.emplace_back(*this, index);
}

void Block::start(std::uint64_t index) {
  index_ = index;
  ticks_ = 0;
  poison(shared_);
  for (Warp& warp : warps_) warp.reset();
  live_warps_ = static_cast<std::uint32_t>(warps_.size());
  barriers_.fill({});
  of_exited_.reset();
  if (launch_.finds_races && !shared_.empty()) races_.emplace(thread_count(), shared_.size());
}

Block::Round Block::run_round() {
  round_ = {};
  bool has_run = false;
  for (Warp& warp : warps_) {
    if (!warp.can_run()) continue;
    warp.run();
    has_run = true;
  }
  round_.is_finished = live_warps_ == 0;
  if (!has_run) throw Violation(Violation::Rule::deadlock, "no thread can go on" + describe_waiting());
  return round_;
}

void Block::note_exit(Warp& warp, Mask lanes) {
  if (races_) of_exited_ = races_->publish(warp.first_thread(), lanes, of_exited_);
  if (warp.live() != 0) return;
  --live_warps_;
  for (unsigned barrier = 0; barrier < kBarriers; ++barrier) release_if_complete(barrier);
}

void Block::synchronize(const Warp& warp, Mask lanes) {
  if (races_) races_->learn(warp.first_thread(), lanes, races_->publish(warp.first_thread(), lanes, nullptr));
}

void Block::arrive(Warp& warp, const Arrival& arrival) {
  Barrier& barrier = barriers_.at(arrival.barrier);
  ++barrier.warps;
  barrier.total.threads = arrival.threads;
  barrier.total.true_votes += arrival.true_votes;
  barrier.total.votes += arrival.votes;
  if (races_) barrier.knowledge = races_->publish(warp.first_thread(), warp.live(), barrier.knowledge);
  if (arrival.waits) warp.wait_at_barrier(arrival.barrier);
  release_if_complete(arrival.barrier);
}

/// A warp counts as 32 threads however many it has, and a barrier does not wait for threads that have exited.
void Block::release_if_complete(unsigned number) {
  Barrier& barrier = barriers_[number];
  if (barrier.warps == 0) return;
  const auto is_waiting = [number](const Warp& warp) { return warp.barrier() == number; };
  const std::uint64_t all_threads = warps_.size() * kWarpSize;
  const std::uint64_t wanted = barrier.total.threads.value_or(all_threads);
  const bool lacks_only_exited = wanted <= all_threads && barrier.warps >= live_warps_ &&
                                 std::count_if(warps_.begin(), warps_.end(), is_waiting) == live_warps_;
  if (barrier.warps * kWarpSize < wanted && !lacks_only_exited) return;

  std::uint64_t slept = 0;
  for (const Warp& warp : warps_) slept = std::max(slept, warp.slept);
  for (Warp& warp : warps_) {
    if (!is_waiting(warp)) continue;
    warp.leave_barrier();
    warp.slept = slept;
    warp.planes(kFirstExchange)->fill(barrier.total.true_votes);
    warp.planes(kFirstExchange + 1)->fill(barrier.total.votes);
    if (races_) races_->learn(warp.first_thread(), warp.live(), barrier.knowledge);
    if (races_) races_->learn(warp.first_thread(), warp.live(), of_exited_);
  }
  barrier = {};
}

std::string Block::thread_name(std::uint32_t thread) const {
  return formatted("block [{}], thread [{}]", joined(coordinates_in(launch_.grid, index_), ", "),
                   joined(coordinates_in(launch_.block, thread), ", "));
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
  return joined(groups, "", [this](const auto& entry) {
    const auto& [place, group] = entry;
    return formatted("\n{} {} {} at {}", thread_name(group.first_thread),
                     group.count > 1 ? formatted("and {} more wait", group.count - 1) : "waits", place.second,
                     program().describe(place.first));
  });
}

void Block::add_to(Fingerprint& fingerprint) const {
  fingerprint.add_all(shared_);
  for (const Warp& warp : warps_) warp.add_to(fingerprint);
  for (const Barrier& barrier : barriers_) fingerprint.add(barrier.warps);
}

}  // namespace cubin::emulator
