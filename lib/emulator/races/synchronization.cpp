#include "emulator/races/synchronization.hpp"

#include <algorithm>
#include <utility>

namespace cubin::emulator::races {
namespace {

Agent warp_of(const Actor& actor) { return static_cast<Agent>(actor.first_thread / kWarpSize); }

Agent copies_of(const Actor& actor, Engine engine = Engine::cp_async) {
  const Agent warp = engine == Engine::wgmma ? warp_of(actor) / 4 * 4 : warp_of(actor);
  return static_cast<Agent>(kFirstCopyAgent * (1 + static_cast<unsigned>(engine)) + warp);
}

void merge(ByScope<Clock>& clocks, const ByScope<Clock>& others) {
  clocks.block.merge(others.block);
  clocks.cluster.merge(others.cluster);
  clocks.device.merge(others.device);
}

/// Leaves out what belongs to the other's own lanes.
void merge(Knowledge& knowledge, const Knowledge& other) {
  knowledge.known.merge(other.known);
  merge(knowledge.seen, other.seen);
  merge(knowledge.fenced, other.fenced);
  knowledge.seen_by_ticket.merge(other.seen_by_ticket);
  knowledge.initialized.merge(other.initialized);
}

void merge(Clock& clock, const ByScope<Clock>& others) {
  clock.merge(others.block);
  clock.merge(others.cluster);
  clock.merge(others.device);
}

}  // namespace

Clock Flags::at(std::uint64_t address, unsigned size) const {
  Clock released;
  const auto line = lines_.find(address / 4 / kWordsInLine);
  if (line == lines_.end()) return released;
  for (unsigned done = 0; done < size; done += 4) released.merge(line->second[(address + done) / 4 % kWordsInLine]);
  return released;
}

void Flags::add(std::uint64_t address, unsigned size, const Clock& released) {
  if (!released) return;
  auto& [before, added, after] = last_merge_;
  for (unsigned done = 0; done < size; done += 4) {
    Clock& word = lines_[address / 4 / kWordsInLine][(address + done) / 4 % kWordsInLine];
    if (word != before || released != added) {
      last_merge_ = {word, released, word};
      after.merge(released);
    }
    word = after;
  }
}

Synchronization::Synchronization(const BlockInfo& first, std::uint32_t rank, ClusterSignals& cluster,
                                 Flags& device_flags)
    : block_(static_cast<std::uint32_t>(first.index + rank)),
      rank_(static_cast<std::uint8_t>(rank)),
      cluster_blocks_(first.cluster_blocks),
      is_in_cluster_(first.cluster_blocks > 1),
      reads_signals_(first.program.reads_signals),
      warps_((first.thread_count() + kWarpSize - 1) / kWarpSize),
      cluster_(cluster),
      device_flags_(device_flags) {
  if (!is_in_cluster_) return;
  common_.known = Clock::of_block(block_, 0);
  common_.fenced = {common_.known, common_.known, common_.known};
}

Agent Synchronization::agent_of(const AsyncCopy& copy, const Actor& actor) {
  if (copy.engine != Engine::mbarrier) return copies_of(actor, copy.engine);
  const auto next = static_cast<Agent>(kFirstBulkAgent + bulk_agents_.size());
  return bulk_agents_.try_emplace(*copy.mbarrier, next).first->second;
}

template <typename Change>
void Synchronization::update(const Actor& actor, const Change& change) {
  WarpState& warp = warps_[warp_of(actor)];
  std::vector<Group>& groups = warp.groups;
  warp.is_in_step = false;
  if (groups.empty()) groups.push_back({kAllLanes, common_});
  for (std::size_t index = 0, count = groups.size(); index < count; ++index) {
    const Mask inside = groups[index].lanes & actor.lanes;
    if (inside == 0) continue;
    if (inside != groups[index].lanes) groups.push_back({groups[index].lanes & ~inside, groups[index].knowledge});
    groups[index].lanes = inside;
    change(groups[index].knowledge);
  }
  for (auto group = groups.begin(); group != groups.end();) {
    const auto same =
        std::find_if(groups.begin(), group, [&](const Group& each) { return each.knowledge == group->knowledge; });
    same->lanes |= group->lanes;
    group = same != group ? groups.erase(group) : group + 1;
  }
}

void Synchronization::add_own(Clock& clock, const Actor& actor, const Progress& progress) const {
  if (progress.time != 0) clock.merge({{block_, progress.time, warp_of(actor)}, actor.lanes});
  if (progress.copies != 0) clock.merge({{block_, progress.copies, copies_of(actor)}, actor.lanes});
}

void Synchronization::add_to_pool(Knowledge& pool, const Actor& actor, std::optional<std::uint32_t> time) const {
  for_each_knowledge(actor, [&](Mask lanes, const Knowledge& knowledge) {
    const Actor group{actor.first_thread, lanes};
    merge(pool, knowledge);
    add_own(pool.fenced.block, group, knowledge.at_fence.block);
    add_own(pool.fenced.cluster, group, knowledge.at_fence.cluster);
    add_own(pool.fenced.device, group, knowledge.at_fence.device);
    if (time) add_own(pool.known, group, {0, knowledge.copies_done});
  });
  if (time) add_own(pool.known, actor, {*time, 0});
}

const Knowledge& Synchronization::knowledge_of_issuers(const AccessEvent& event) {
  const std::tuple copy{event.copy->number, event.copy->engine == Engine::wgmma, event.first_thread};
  if (copy != last_issuers_.copy) {
    last_issuers_ = {copy, {}};
    add_to_pool(last_issuers_.knowledge, {event.first_thread, event.copy->issuers}, time_);
  }
  return last_issuers_.knowledge;
}

void Synchronization::converge(const Actor& actor, bool orders_accesses) {
  WarpState& warp = warps_[warp_of(actor)];
  const auto holds_nothing_new = [&](const Group& group) {
    return (actor.lanes & ~group.lanes) == 0 && group.knowledge.at_fence == ByScope<Progress>();
  };
  if (warp.is_in_step) return;
  if (!orders_accesses &&
      (warp.groups.empty() || std::any_of(warp.groups.begin(), warp.groups.end(), holds_nothing_new)))
    return;

  Knowledge pool;
  add_to_pool(pool, actor, orders_accesses ? std::optional(time_++) : std::nullopt);
  update(actor, [&](Knowledge& knowledge) {
    const std::uint32_t copies_done = orders_accesses ? 0 : knowledge.copies_done;
    knowledge = pool;
    knowledge.copies_done = copies_done;
  });
  warp.is_in_step = orders_accesses && actor.lanes == kAllLanes;
}

void Synchronization::arrive_at_barrier(const Actor& actor, unsigned barrier) {
  add_to_pool(barriers_[barrier], {actor.first_thread, kAllLanes}, time_++);
}

bool Synchronization::pass_barrier(unsigned barrier, WarpMask warps) {
  const bool is_whole_block = warps == kAllLanes >> (kWarpSize - warps_.size());
  const auto knows_more = [](const WarpState& warp) { return !warp.groups.empty(); };
  if (!is_whole_block || !barriers_.empty() || std::any_of(warps_.begin(), warps_.end(), knows_more))
    pool_at_barrier(barrier, warps, is_whole_block);
  if (is_whole_block) common_.known.merge(Clock::of_block(block_, time_));
  ++time_;
  for_each_lane(warps, [&](unsigned warp) { warps_[warp].is_in_step = true; });
  return is_whole_block;
}

void Synchronization::pool_at_barrier(unsigned barrier, WarpMask warps, bool is_whole_block) {
  Knowledge pool;
  if (auto arrived = barriers_.extract(barrier)) pool = std::move(arrived.mapped());
  if (is_whole_block) merge(pool, common_);
  for_each_lane(warps, [&](unsigned warp) {
    if (!is_whole_block || !warps_[warp].groups.empty())
      add_to_pool(pool, {warp * kWarpSize, kAllLanes}, is_whole_block ? 0 : time_);
  });
  for_each_lane(warps, [&](unsigned warp) {
    warps_[warp].groups.clear();
    if (!is_whole_block) warps_[warp].groups.push_back({kAllLanes, pool});
  });
  if (is_whole_block) common_ = std::move(pool);
}

Clock Synchronization::past_of(const Actor& actor) { return release(actor, {.releases = true}).block; }

void Synchronization::arrive_at_cluster(const Actor& actor, bool releases) {
  auto& [released, has_run] = cluster_.barrier.arriving;
  if (releases) return add_to_pool(released, actor, time_++);
  Knowledge pool;
  add_to_pool(pool, actor, time_++);
  released.known.merge(is_in_cluster_ ? pool.fenced.cluster : pool.fenced.block);
  released.initialized.merge(pool.initialized);
  has_run.merge(pool.known);
}

void Synchronization::wait_for_cluster(const Actor& actor) {
  const auto& completed = cluster_.barrier.completed;
  update(actor, [&](Knowledge& knowledge) { merge(knowledge, completed.released); });
  has_run_.merge(completed.released.known);
  has_run_.merge(completed.has_run);
}

void Synchronization::fence(const Actor& actor, const Access& ordering) {
  if (ordering.purpose == Purpose::mbarrier) {
    const Clock past = past_of(actor);
    return update(actor, [&](Knowledge& knowledge) { knowledge.initialized.merge(past); });
  }
  if (!ordering.acquires && !ordering.releases) return;
  const bool is_cluster_wide = reaches_cluster(ordering.scope);
  const bool is_device_wide = ordering.scope == Scope::device;
  update(actor, [&](Knowledge& knowledge) {
    if (ordering.acquires) {
      knowledge.known.merge(std::exchange(knowledge.seen.block, {}));
      if (is_cluster_wide) knowledge.known.merge(std::exchange(knowledge.seen.cluster, {}));
      if (is_device_wide) knowledge.known.merge(std::exchange(knowledge.seen.device, {}));
      if (is_device_wide) knowledge.seen_by_ticket = {};
    }
    if (!ordering.releases) return;
    const auto widen = [&](auto& by_scope, const auto& value) {
      by_scope.block = value;
      if (is_cluster_wide) by_scope.cluster = value;
      if (is_device_wide) by_scope.device = value;
    };
    widen(knowledge.fenced, knowledge.known);
    widen(knowledge.at_fence, Progress{time_, knowledge.copies_done});
  });
  ++time_;
}

Clock Synchronization::clock_of(const Actor& actor) const {
  Knowledge pool;
  add_to_pool(pool, actor, time_);
  return pool.known;
}

void Synchronization::fence_proxy(const Actor& actor, Proxy proxy) {
  const Clock before = clock_of(actor);
  Clock fenced;
  for (std::uint32_t rank = 0; rank < cluster_blocks_; ++rank)
    fenced.merge(before.past_fence(block_ - rank_ + rank, proxy));
  ++time_;
  update(actor, [&](Knowledge& knowledge) { knowledge.known.merge(fenced); });
}

void Synchronization::acquire_tensor_map(const Actor& actor, std::uint64_t address) {
  warps_[warp_of(actor)].is_in_step = false;
  acquired_maps_.add(address, {block_, time_, warp_of(actor)}, actor.lanes, clock_of(actor));
  ++time_;
}

Clock Synchronization::acquired_for(const AccessEvent& event) const {
  const std::uint64_t address = event.region->address + event.base + event.offsets[first_lane(event.lanes)];
  return acquired_maps_.before(address, clock_of(event));
}

ByScope<Clock> Synchronization::release(const Actor& actor, const Access& ordering) {
  Knowledge pool;
  add_to_pool(pool, actor, ordering.releases ? std::optional(time_++) : std::nullopt);
  const auto within = [&](bool is_reached, const Clock& fenced) {
    return !is_reached ? Clock() : ordering.releases ? pool.known : fenced;
  };
  return {within(true, pool.fenced.block), within(reaches_cluster(ordering.scope), pool.fenced.cluster),
          within(ordering.scope == Scope::device, pool.fenced.device)};
}

void Synchronization::acquire(const Actor& actor, const ByScope<Clock>& released, const Access& ordering) {
  if (!released.block && !released.cluster && !released.device) return;
  if (is_in_cluster_) merge(has_run_, released);
  update(actor, [&](Knowledge& knowledge) {
    if (ordering.acquires) return merge(knowledge.known, released);
    merge(knowledge.seen, released);
    if (ordering.purpose == Purpose::ticket) merge(knowledge.seen_by_ticket, released);
  });
}

void Synchronization::signal(const AccessEvent& event) {
  const Access& access = event.access;
  if (!reads_signals_ || access.purpose == Purpose::mbarrier) return;
  const bool is_cluster_wide = reaches_cluster(access.scope);
  const bool is_device_wide = event.region != nullptr && access.scope == Scope::device;
  const std::uint64_t start = event.region != nullptr ? event.region->address + event.base : with_rank(0, event.rank);
  if (const ByScope<Clock> released = event.kind != AccessKind::read ? release(event, access) : ByScope<Clock>();
      released.block) {
    const Clock has_run = is_cluster_wide && !access.releases ? past_of(event) : Clock();
    cluster_.has_released_to_device |= is_device_wide && released.device;
    for_each_lane(event.lanes, [&](unsigned lane) {
      const std::uint64_t address = start + event.offsets[lane];
      block_flags_.add(address, access.size, released.block);
      if (is_cluster_wide) cluster_.flags.add(address, access.size, released.cluster);
      if (is_cluster_wide) cluster_.has_run.add(address, access.size, has_run);
      if (is_device_wide) device_flags_.add(address, access.size, released.device);
    });
  }
  // An atomic whose result is dropped tells its thread nothing: it might as well have come first.
  if (event.kind == AccessKind::write || access.purpose == Purpose::reduction) return;
  if (block_flags_.empty() && !is_cluster_wide && (!is_device_wide || device_flags_.empty())) return;
  for_each_group(event.lanes, event.offsets, [&](Mask lanes, std::uint32_t offset) {
    const auto in = [&](const Flags& flags, bool is_reached) {
      return is_reached ? flags.at(start + offset, access.size) : Clock();
    };
    has_run_.merge(in(cluster_.has_run, is_cluster_wide));
    acquire({event.first_thread, lanes},
            {in(block_flags_, true), in(cluster_.flags, is_cluster_wide), in(device_flags_, is_device_wide)}, access);
  });
}

Mask Synchronization::lanes_unaware_of(const CopyPhases::Phase& phase, const Actor& actor) const {
  Mask unaware = 0;
  for_each_knowledge(actor, [&](Mask lanes, const Knowledge& knowledge) {
    const auto& [block, cluster, device] = knowledge.seen;
    if (!phase.is_seen_by(knowledge.known) && !phase.is_seen_by(block) && !phase.is_seen_by(cluster) &&
        !phase.is_seen_by(device))
      unaware |= lanes;
  });
  return unaware;
}

std::optional<EarlyCopy> Synchronization::check_phase(const Actor& actor, const AsyncCopy& copy) const {
  const auto phases = cluster_.copy_phases.find(*copy.mbarrier);
  if (phases == cluster_.copy_phases.end()) return std::nullopt;
  const CopyPhases::Phase& last = phases->second.ago(1);
  const bool is_remote = rank_in(*copy.mbarrier) != rank_;
  if (lanes_unaware_of(last, actor) == 0 || (is_remote && last.is_seen_by(has_run_))) return std::nullopt;
  return EarlyCopy{last.bytes, copy.bytes};
}

void Synchronization::use_mbarrier(MbarrierEvent event, const Actor& actor, std::uint32_t address,
                                   const Access& ordering) {
  auto& [arriving, completed] = cluster_.mbarriers[address];
  const auto found = cluster_.copy_phases.find(address);
  CopyPhases* const copies = found != cluster_.copy_phases.end() ? &found->second : nullptr;
  switch (event) {
    case MbarrierEvent::initialize:
      arriving = completed = {};
      cluster_.copy_phases.erase(address);
      break;
    case MbarrierEvent::arrive:
      arriving.released.merge(release(actor, ordering).block);
      if (is_in_cluster_ && !ordering.releases) arriving.has_run.merge(past_of(actor));
      break;
    case MbarrierEvent::complete:
      completed = arriving;
      if (copies != nullptr) copies->complete(completed.released);
      break;
    case MbarrierEvent::pass: {
      // Lanes that missed the phase before the last might as well have passed the one before that, of the same parity.
      const Mask behind = copies != nullptr ? lanes_unaware_of(copies->ago(2), actor) : 0;
      if (behind != 0) acquire({actor.first_thread, behind}, {.block = copies->ago(3).released}, ordering);
      acquire({actor.first_thread, actor.lanes & ~behind}, {.block = completed.released}, ordering);
      has_run_.merge(completed.has_run);
    }
  }
}

void Synchronization::complete_copies(const Actor& actor, const AsyncCopy& last) {
  if (!last.mbarrier && last.engine == Engine::cp_async)
    return update(actor,
                  [&](Knowledge& knowledge) { knowledge.copies_done = std::max(knowledge.copies_done, last.number); });
  const Stamp stamp{block_, last.number, agent_of(last, actor)};
  const Clock done(stamp, actor.lanes);
  if (last.bytes != 0) {
    const auto [phases, is_new] = cluster_.copy_phases.try_emplace(*last.mbarrier);
    if (is_new) phases->second.complete(cluster_.mbarriers[*last.mbarrier].completed.released);
    phases->second.add_copy(stamp, actor.lanes, last.bytes);
  }
  if (last.mbarrier) return cluster_.mbarriers[*last.mbarrier].arriving.released.merge(done);
  update(actor, [&](Knowledge& knowledge) { knowledge.known.merge(done); });
}

}  // namespace cubin::emulator::races
