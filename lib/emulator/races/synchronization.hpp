// What happens before what, by PTX's memory model.
//
// A block has one counter, its time, with which all its accesses are stamped. Each thread has a clock of the accesses
// that happen before its next one. To release, a thread adds its own accesses so far to its clock, and merges that into
// a barrier, an mbarrier or a flag; the time then advances. To acquire, it merges such a clock into its own.
//
// A flag is any word that gets a strong access. A relaxed write releases only what came before its thread's last fence,
// and a relaxed read acquires only at its thread's next fence. Between blocks, both the fence and the access must have
// a scope that holds the two: the cluster's or the device's.
//
// The model is a little more generous than PTX in three ways, on which right code relies and which every GPU honours.
// A fence also serves the threads that meet its thread afterwards, as when all threads fence and one sets the flag
// after __syncthreads(). Lanes that write flags with one instruction release together, before any of them acquires. And
// an mbarrier serves the whole cluster whatever its scope, since CUTLASS arrives at other blocks' with the default,
// .cta.
//
// A block's start and exit need less than its data does: only that one thing has run before the other, which a relaxed
// signal shows too. So a block of a cluster begins as if it had fenced, and every signal tells of its start. And
// relaxed signals carry a second clock, of what has run, which counts only for the exit of the block that gets it.
#pragma once

#include <unordered_map>

#include "emulator/observer.hpp"
#include "emulator/races/clock.hpp"
#include "emulator/races/copy_phases.hpp"
#include "emulator/races/proxies.hpp"

namespace cubin::emulator::races {

template <typename T>
struct ByScope {
  T block{};
  T cluster{};  ///< Unused if the cluster is one block.
  T device{};

  friend bool operator==(const ByScope&, const ByScope&) = default;
};

/// How far a thread has got.
struct Progress {
  std::uint32_t time = 0;
  std::uint32_t copies = 0;  ///< The number of the last cp.async that it has waited for.

  friend bool operator==(const Progress&, const Progress&) = default;
};

/// What a thread knows of other threads' accesses. Its own are left out, so that a warp's lanes can share one.
struct Knowledge {
  Clock known;
  std::uint32_t copies_done = 0;  ///< As in Progress. Lanes wait for other engines alone, and put those in `known`.

  ByScope<Clock> seen;   ///< What a fence of that scope would acquire.
  Clock seen_by_ticket;  ///< The part of that which came from counting with an atomic, and not from waiting.

  ByScope<Clock> fenced;  ///< What a relaxed write releases, with the thread's own accesses up to `at_fence`.
  ByScope<Progress> at_fence;

  Clock initialized;  ///< What fence.mbarrier_init has put before operations on mbarriers, and before no others.

  [[nodiscard]] bool has_started(std::uint32_t block) const {
    return known.has_started(block) || seen.block.has_started(block) || seen.cluster.has_started(block) ||
           seen.device.has_started(block);
  }

  friend bool operator==(const Knowledge&, const Knowledge&) = default;
};

/// What has been released to each word of memory.
class Flags {
 public:
  [[nodiscard]] bool empty() const { return lines_.empty(); }
  [[nodiscard]] Clock at(std::uint64_t address, unsigned size) const;
  void add(std::uint64_t address, unsigned size, const Clock& released);

 private:
  static constexpr std::uint64_t kWordsInLine = 32;

  std::unordered_map<std::uint64_t, std::array<Clock, kWordsInLine>> lines_;
  std::array<Clock, 3> last_merge_;  // Before, released and after, since the words of an array tend to be alike.
};

/// What the arrivals at a barrier have released, up to the current phase and up to the last complete one.
template <typename Released>
struct Phases {
  struct Arrivals {
    Released released;
    Clock has_run;  ///< Before the relaxed arrivals.
  };

  Arrivals arriving;
  Arrivals completed;
};

/// What the blocks of a cluster signal each other through.
struct ClusterSignals {
  Phases<Knowledge> barrier;
  std::unordered_map<std::uint32_t, Phases<Clock>> mbarriers;  ///< By shared address, as is the next.
  std::unordered_map<std::uint32_t, CopyPhases> copy_phases;   ///< Of the mbarriers that have had a bulk copy.
  Flags flags;
  Flags has_run;  ///< Before the relaxed writes to flags.

  /// Whether another cluster could ever be ordered after any of this one's accesses so far.
  bool has_released_to_device = false;
};

/// A bulk copy that may complete in the phase before the one that it is meant for (copy_phases.hpp).
struct EarlyCopy {
  std::uint64_t expected;  ///< By that phase.
  std::uint32_t bytes;
};

/// The knowledge of one block's threads.
class Synchronization {
 public:
  /// `first` is the cluster's first block. `device_flags` is shared by the launch's blocks.
  Synchronization(const BlockInfo& first, std::uint32_t rank, ClusterSignals& cluster, Flags& device_flags);

  /// The stamp of an access that is made now.
  Stamp stamp_of(const AccessEvent& event) {
    const auto warp = static_cast<Agent>(event.first_thread / kWarpSize);
    warps_[warp].is_in_step = false;
    if (event.copy == nullptr) return {block_, time_, warp, rank_};
    return {block_, event.copy->number, agent_of(*event.copy, event), rank_};
  }

  /// Calls `visit(lanes, knowledge)` for each group of the actor's lanes that know the same.
  template <typename Visit>
  void for_each_knowledge(const Actor& actor, const Visit& visit) const {
    const std::vector<Group>& groups = warps_[actor.first_thread / kWarpSize].groups;
    if (groups.empty()) return visit(actor.lanes, common_);
    for (const Group& group : groups) {
      if ((group.lanes & actor.lanes) != 0) visit(group.lanes & actor.lanes, group.knowledge);
    }
  }

  /// Whether all lanes of the actor's warp know the same.
  [[nodiscard]] bool knows_alike(const Actor& actor) const {
    return warps_[actor.first_thread / kWarpSize].groups.size() < 2;
  }

  /// For an access in pieces: all that its issuers know, with their own accesses.
  const Knowledge& knowledge_of_issuers(const AccessEvent& event);

  /// For a read of a tensor map: the clock at which its block acquired the map.
  [[nodiscard]] Clock acquired_for(const AccessEvent& event) const;

  /// Call before complete_copies.
  [[nodiscard]] std::optional<EarlyCopy> check_phase(const Actor& actor, const AsyncCopy& copy) const;

  /// What other blocks of the cluster have run before any of this one's threads got to where it is.
  [[nodiscard]] const Clock& has_run() const { return has_run_; }

  // These follow the events of Observer. pass_barrier returns whether all of the block's threads were ordered.
  void signal(const AccessEvent& event);
  void converge(const Actor& actor, bool orders_accesses);
  void arrive_at_barrier(const Actor& actor, unsigned barrier);
  bool pass_barrier(unsigned barrier, WarpMask warps);
  void arrive_at_cluster(const Actor& actor, bool releases);
  void wait_for_cluster(const Actor& actor);
  void fence(const Actor& actor, const Access& ordering);
  void fence_proxy(const Actor& actor, Proxy proxy);
  void acquire_tensor_map(const Actor& actor, std::uint64_t address);
  void use_mbarrier(MbarrierEvent event, const Actor& actor, std::uint32_t address, const Access& ordering);
  void complete_copies(const Actor& actor, const AsyncCopy& last);

 private:
  struct Group {
    Mask lanes;
    Knowledge knowledge;
  };
  struct WarpState {
    std::vector<Group> groups;  ///< Empty if all lanes know `common_`.
    bool is_in_step = true;     ///< Nothing has happened in the warp since all its lanes were last ordered.
  };

  /// Calls `change(knowledge)` for the actor's lanes.
  template <typename Change>
  void update(const Actor& actor, const Change& change);

  /// Adds the lanes' own accesses and copies, as far as `progress`.
  void add_own(Clock& clock, const Actor& actor, const Progress& progress) const;

  /// Adds what the lanes know to `pool`, with their own accesses up to `time`, or without them.
  void add_to_pool(Knowledge& pool, const Actor& actor, std::optional<std::uint32_t> time) const;

  /// Gives the warps all that any of them knows, or that warps which only arrived did.
  void pool_at_barrier(unsigned barrier, WarpMask warps, bool is_whole_block);

  /// All that any of the lanes comes after, with their own accesses so far.
  [[nodiscard]] Clock clock_of(const Actor& actor) const;

  /// The actor's lanes that have not seen the phase complete, even by a relaxed read.
  [[nodiscard]] Mask lanes_unaware_of(const CopyPhases::Phase& phase, const Actor& actor) const;

  /// What a write by the actor releases.
  ByScope<Clock> release(const Actor& actor, const Access& ordering);
  void acquire(const Actor& actor, const ByScope<Clock>& released, const Access& ordering);
  Agent agent_of(const AsyncCopy& copy, const Actor& actor);

  /// The actor's accesses so far, and all that it knows of.
  Clock past_of(const Actor& actor);

  [[nodiscard]] bool reaches_cluster(Scope scope) const { return is_in_cluster_ && scope >= Scope::cluster; }

  std::uint32_t block_;
  std::uint8_t rank_;
  std::uint32_t cluster_blocks_;
  bool is_in_cluster_;  // Of several blocks.
  bool reads_signals_;
  std::uint32_t time_ = 1;
  Knowledge common_;  // As of the last barrier that all warps took part in.
  std::vector<WarpState> warps_;
  std::unordered_map<unsigned, Knowledge> barriers_;      // Of the warps that arrived without waiting.
  std::unordered_map<std::uint32_t, Agent> bulk_agents_;  // By the address of their mbarrier.
  Flags block_flags_;                                     // By global address, or by rank and offset in shared memory.
  AcquiredMaps acquired_maps_;
  ClusterSignals& cluster_;
  Flags& device_flags_;
  Clock has_run_;

  struct {
    std::tuple<std::uint32_t, bool, std::uint32_t> copy;  // Its number, whether it is a wgmma, and its warp.
    Knowledge knowledge;
  } last_issuers_;
};

}  // namespace cubin::emulator::races
