#pragma once

#include "emulator/grid.hpp"
#include "emulator/incoming_copies.hpp"
#include "emulator/mbarrier_waits.hpp"
#include "emulator/warp.hpp"
#include "emulator/wgmma/warpgroup.hpp"
#include "emulator/window.hpp"

namespace cubin::emulator {

class Cluster;

/// A warp's arrival at a barrier.
struct Arrival {
  unsigned barrier = 0;
  std::optional<std::uint32_t> threads;  ///< How many threads take part. Empty for the whole block.
  bool waits = true;
  std::uint32_t true_votes = 0;  ///< For bar.red, as is the next.
  std::uint32_t votes = 0;
};

/// The warps, shared memory, barriers and observers of a thread block. The object is reused for block after block.
class Block {
 public:
  Block(Cluster& cluster, const Launch& launch, std::uint32_t rank);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Becomes its block of the cluster with this index, with no observers.
  void start(std::uint64_t cluster_index);
  void add_observer(std::unique_ptr<Observer> observer) { observers_.push_back(std::move(observer)); }

  /// Gives each warp that can run one time slice. False if none could.
  bool run_round();
  [[nodiscard]] bool is_finished() const { return live_warps_ == 0; }

  /// A line for each place in the code at which threads are waiting, and for each mbarrier that lacks bytes.
  [[nodiscard]] std::string describe_waiting() const;

  /// Why waits at mbarriers may not end, in lines that start with a line break. Bounded waits give up with a trap.
  [[nodiscard]] std::string describe_stuck_mbarriers() const {
    return incoming_.describe_mismatches(info_) + mbarrier_waits_.describe_missed_phases(info_);
  }

  void add_to(StateHash& hash) const;

  // For warps and handlers.

  [[nodiscard]] Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] const Program& program() const { return info_.program; }
  [[nodiscard]] const BlockInfo& info() const { return info_; }
  [[nodiscard]] const Extent& coordinates() const { return coordinates_; }  ///< Its %ctaid.
  [[nodiscard]] std::span<Warp> warps() { return warps_; }
  [[nodiscard]] Storage& shared() { return shared_; }
  [[nodiscard]] IncomingCopies& incoming() { return incoming_; }
  [[nodiscard]] Warpgroup& warpgroup_of(const Warp& warp) { return warpgroups_[warp.index() / Warpgroup::kWarps]; }
  [[nodiscard]] MbarrierWaits& mbarrier_waits() { return mbarrier_waits_; }
  [[nodiscard]] const Poisoner& poisoner() const { return poisoner_; }

  [[nodiscard]] Window& window(std::uint32_t number) { return windows_[number]; }

  [[nodiscard]] bool is_observed() const { return !observers_.empty(); }
  [[nodiscard]] bool is_checked() const { return is_checked_; }

  /// Sends an event to all observers: `notify(&Observer::on_fence, actor, ordering)`.
  template <typename Method, typename... Arguments>
  void notify(Method method, const Arguments&... arguments) {
    for (const auto& observer : observers_) (*observer.*method)(arguments...);
  }

  /// The block's clock counts the steps that it has run, so that timers read the same on every run.
  [[nodiscard]] std::uint64_t& ticks() { return ticks_; }

  /// Returns the next number for an asynchronous copy.
  std::uint32_t number_copy() { return ++copies_issued_; }
  [[nodiscard]] std::uint32_t copies_issued() const { return copies_issued_; }

  /// The number of a step in Memory::unset_sites. `name` gives the name of the memory `object`, if one was read.
  std::uint32_t unset_site(UnsetSite::Kind kind, std::uint32_t step, const void* object = nullptr,
                           const std::function<std::string()>& name = {});

  void note_exit(const Warp& warp);

  /// A warp that waits finds the count of true votes, and of all votes, in the first two exchange registers.
  void arrive(Warp& warp, const Arrival& arrival);

 private:
  struct Barrier {
    std::uint32_t warps = 0;
    Arrival total;
  };

  void release_if_complete(unsigned number);

  Cluster& cluster_;
  const Launch& launch_;
  bool is_checked_;
  BlockInfo info_;
  Extent coordinates_{};
  Poisoner poisoner_;
  Storage shared_;
  std::vector<Window> windows_;
  IncomingCopies incoming_;
  MbarrierWaits mbarrier_waits_;
  std::vector<Warp> warps_;
  std::vector<Warpgroup> warpgroups_;  // None unless the program has wgmma.
  Observers observers_;
  std::uint32_t live_warps_ = 0;
  std::array<Barrier, kBarriers> barriers_;
  std::uint32_t open_barriers_ = 0;  // A bit for each at which a warp has arrived.
  std::uint64_t ticks_ = 0;
  std::uint32_t copies_issued_ = 0;
  std::map<std::tuple<UnsetSite::Kind, std::uint32_t, const void*>, std::uint32_t> unset_sites_;
};

}  // namespace cubin::emulator
