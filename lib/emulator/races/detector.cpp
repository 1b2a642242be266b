#include "emulator/races/detector.hpp"

#include <set>

#include "emulator/races/deferred_accesses.hpp"
#include "emulator/races/report.hpp"
#include "emulator/races/unfinished_reads.hpp"

namespace cubin::emulator {
namespace races {
namespace {

/// What the blocks of a launch share.
class LaunchState {
 public:
  LaunchState(const Launch& launch, std::vector<Violation>& warnings)
      : memory_(launch.module.memory()),
        any_block_(launch.program, launch.grid, launch.block, launch.dynamic_shared, launch.cluster),
        warnings_(warnings) {}

  History& history_of(const Region& region) {
    const std::size_t index = memory_.index_of(region);
    if (index >= histories_.size() || !histories_[index]) add_history(region);
    return *histories_[index];
  }

  void seal(std::uint32_t block) {
    if (block >= sealed_.size()) sealed_.resize(std::size_t{block} + 1);
    sealed_[block] = true;
  }

  /// Without a region, the race is in the shared memory of the block with the index `owner`.
  void report(const Race& race, const Region* region, std::uint64_t owner) {
    if (!race.is_harmless()) throw describe(race, region, block_at(owner));
    if (warned_.insert(race.cause).second) warnings_.push_back(describe(race, region, block_at(owner)));
  }

  /// For messages.
  [[nodiscard]] BlockInfo block_at(std::uint64_t index) const {
    BlockInfo block = any_block_;
    block.index = index;
    return block;
  }

  void report(WgmmaLapse lapse, const std::string& message) {
    if (lapses_.insert(lapse).second) warnings_.emplace_back(Violation::Rule::race, message);
  }

  /// Each worker's own. Any thread may call this.
  DeferredAccesses& deferred_by(Transaction& transaction) {
    const std::scoped_lock lock(deferred_lock_);
    const auto find = [this](const Region& region) -> History& { return history_of(region); };
    return deferred_.try_emplace(&transaction, transaction, find).first->second;
  }

  Flags flags;

 private:
  [[gnu::noinline]] void add_history(const Region& region) {
    const std::size_t index = memory_.index_of(region);
    histories_.resize(std::max(histories_.size(), index + 1));
    histories_[index] = std::make_unique<History>(region.size, &sealed_,
                                                  [this, &region](const Race& race) { report(race, &region, 0); });
  }

  const Memory& memory_;
  BlockInfo any_block_;
  std::vector<std::unique_ptr<History>> histories_;  // By region.
  SealedBlocks sealed_;
  std::vector<Violation>& warnings_;
  std::set<Race::Cause> warned_;
  std::set<WgmmaLapse> lapses_;
  std::mutex deferred_lock_;
  std::map<const Transaction*, DeferredAccesses> deferred_;
};

/// Makes a fresh record that of an access which is neither a signal nor a copy. It sets field by field, since copying
/// a struct whose small fields were just stored stalls the processor.
[[gnu::always_inline]] inline void fill_in(Record& record, const AccessEvent& event, const Stamp& stamp) {
  record.stamp.block = stamp.block;
  record.stamp.time = stamp.time;
  record.stamp.agent = stamp.agent;
  record.stamp.rank = stamp.rank;
  record.step = event.step;
  record.first_thread = static_cast<std::uint16_t>(event.first_thread);
  record.size = event.access.size;
  record.kind = event.kind;
  record.is_tentative = event.access.is_conditional() || event.access.may_guess;
  record.is_noncoherent = event.access.is_noncoherent;
}

/// `widest` is the scope that holds all threads which can reach the memory.
Record record_of(const AccessEvent& event, const Stamp& stamp, Scope widest) {
  const Access& access = event.access;
  Record record;
  fill_in(record, event, stamp);
  if (event.copy != nullptr) {
    record.engine = event.copy->engine;
    record.issuer = static_cast<std::uint8_t>(first_lane(event.copy->issuers));
  }
  if (!access.is_signal()) return record;
  record.strength = Strength::device;
  if (access.scope < widest && access.purpose != Purpose::guess)
    record.strength = access.scope == Scope::block ? Strength::block : Strength::cluster;
  if (access.is_volatile && access.purpose == Purpose::data) record.strength = Strength::volatile_data;
  record.observes =
      event.kind != AccessKind::write && record.strength >= Strength::block && access.purpose != Purpose::reduction;
  return record;
}

/// What the blocks of a cluster share: their signals, and the histories of their shared memory.
class ClusterState {
 public:
  ClusterState(LaunchState& launch, const BlockInfo& first, Transaction& transaction)
      : launch_(launch), first_(first), transaction_(transaction), members_(first.cluster_blocks) {}

  [[nodiscard]] bool has_several_blocks() const { return members_.size() > 1; }

  [[nodiscard]] BlockInfo block_of(std::uint32_t rank) const { return launch_.block_at(first_.index + rank); }

  History& shared(std::uint32_t rank) {
    std::optional<History>& history = members_[rank].shared;
    return history ? *history : add_history(rank);
  }

  /// For a race in the shared memory of the block with that rank.
  void report(const Race& race, std::uint32_t rank) {
    const std::uint64_t owner = first_.index + rank;
    if (!race.is_harmless()) launch_.report(race, nullptr, owner);
    if (warned_.insert(race.cause).second)
      transaction_.defer([&launch = launch_, race, owner] { launch.report(race, nullptr, owner); });
  }

  /// All of a block's threads have met. That ends its shared memory's history only if no other block can reach it.
  void note_barrier() {
    std::optional<History>& history = members_[0].shared;
    if (history && !has_several_blocks()) history->note_barrier(first_.program.uses_async_proxy);
  }

  /// Checks that an access to another block's shared memory comes after that block's start, and keeps it for its exit.
  void add_remote(const Record& record, const AccessEvent& event, Mask lanes, const Knowledge& knowledge) {
    const std::uint64_t owner = first_.index + event.rank;
    if (!knowledge.has_started(static_cast<std::uint32_t>(owner)))
      throw describe(RemoteAccess::of(record, event, first_lane(lanes)), Lifetime::start, launch_.block_at(owner));
    members_[event.rank].remote.add(record, event, lanes);
  }

  /// `has_run` is as in Synchronization.
  void end_block(std::uint32_t rank, const Clock& has_run) {
    if (const RemoteAccess* const late = members_[rank].remote.find_not_before(has_run))
      throw describe(*late, Lifetime::exit, launch_.block_at(first_.index + rank));
    if (++ended_ < members_.size() || !has_accessed_global || signals.has_released_to_device) return;
    transaction_.defer([&launch = launch_, first = static_cast<std::uint32_t>(first_.index), count = ended_] {
      for (std::uint32_t block = first; block < first + count; ++block) launch.seal(block);
    });
  }

  ClusterSignals signals;
  bool has_accessed_global = false;

 private:
  struct Member {
    std::optional<History> shared;
    RemoteAccesses remote;
  };

  [[gnu::noinline]] History& add_history(std::uint32_t rank) {
    return members_[rank].shared.emplace(first_.shared_bytes, nullptr, [this, rank](const Race& race) {
      if (!is_within_library_scratch(race)) report(race, rank);
    });
  }

  /// Cooperative groups keep their large tiles' scratch in the reserved shared memory. They reuse it after only a
  /// shuffle, as the GPU's maker may, and no author could change that.
  [[nodiscard]] bool is_within_library_scratch(const Race& race) const {
    const SharedVariable& lowest = first_.shared_variable_near(0);
    return lowest.address == 0 && race.offset - lowest.offset < lowest.size &&
           race.earlier.first_thread == race.later.first_thread;
  }

  LaunchState& launch_;
  const BlockInfo& first_;
  Transaction& transaction_;
  std::vector<Member> members_;  // By rank.
  std::uint32_t ended_ = 0;
  std::set<Race::Cause> warned_;
};

class RaceDetector final : public Observer {
 public:
  RaceDetector(LaunchState& launch, std::shared_ptr<ClusterState> cluster, const BlockInfo& first, std::uint32_t rank,
               Transaction& transaction)
      : launch_(launch),
        cluster_(std::move(cluster)),
        rank_(rank),
        transaction_(transaction),
        synchronization_(first, rank, cluster_->signals, launch.flags) {}

  void on_access(const AccessEvent& event) override {
    const bool is_plain = event.copy == nullptr && !event.access.is_signal() && event.access.proxy == Proxy::generic &&
                          (event.region != nullptr || event.rank == rank_);
    if (!is_plain) return on_other_access(event);
    const Stamp stamp = synchronization_.stamp_of(event);
    History* const shared = event.region == nullptr ? &own_shared() : nullptr;
    const bool may_be_early =
        shared != nullptr && event.kind == AccessKind::read && event.row_stride && synchronization_.knows_alike(event);
    if (History::EarlyRead* const read = may_be_early ? shared->add_early_read() : nullptr) {
      fill_in(read->record, event, stamp);
      for (unsigned row = 0; row < kOctets; ++row) read->row_starts[row] = event.offsets[row * kOctetSize];
      read->row_stride = *event.row_stride;
      return;
    }
    Record record;
    fill_in(record, event, stamp);
    synchronization_.for_each_knowledge(event, [&](Mask lanes, const Knowledge& knowledge) CUBIN_INLINED {
      const NewAccess access{record, lanes, event.base, event.offsets, event.memory, event.values, knowledge};
      shared != nullptr ? shared->add(access) : add_global(*event.region, access);
    });
  }

  void on_free(const Region& heap, const Span& span) override { launch_.history_of(heap).forget(span); }

  void on_converge(const Actor& actor, bool orders_accesses) override {
    synchronization_.converge(actor, orders_accesses);
  }

  void on_barrier_arrival(const Actor& actor, unsigned barrier) override {
    synchronization_.arrive_at_barrier(actor, barrier);
  }

  void on_barrier(unsigned barrier, WarpMask warps) override {
    if (synchronization_.pass_barrier(barrier, warps)) cluster_->note_barrier();
  }

  void on_cluster_arrival(const Actor& actor, bool releases) override {
    synchronization_.arrive_at_cluster(actor, releases);
  }

  void on_cluster_barrier() override { cluster_->signals.barrier.completed = cluster_->signals.barrier.arriving; }
  void on_cluster_wait(const Actor& actor) override { synchronization_.wait_for_cluster(actor); }

  void on_fence(const Actor& actor, const Access& ordering) override { synchronization_.fence(actor, ordering); }

  void on_proxy_fence(const Actor& actor, Proxy proxy) override { synchronization_.fence_proxy(actor, proxy); }

  void on_tensor_map_acquire(const Actor& actor, std::uint64_t address) override {
    synchronization_.acquire_tensor_map(actor, address);
  }

  void on_mbarrier(MbarrierEvent event, const Actor& actor, std::uint32_t address, const Access& ordering) override {
    synchronization_.use_mbarrier(event, actor, address, ordering);
  }

  void on_copies_complete(const Actor& actor, const AsyncCopy& last) override {
    if (const auto early = last.bytes != 0 ? synchronization_.check_phase(actor, last) : std::nullopt)
      throw describe(*early, actor, cluster_->block_of(rank_));
    synchronization_.complete_copies(actor, last);
    if (last.engine == Engine::bulk_source) unfinished_reads_.complete(actor, last.number);
  }

  void on_wgmma_lapse(WgmmaLapse lapse, const std::string& message) override {
    transaction_.defer([&launch = launch_, lapse, message] { launch.report(lapse, message); });
  }

  void on_end() override {
    if (const std::optional<Race> race = unfinished_reads_.race_with_exit()) cluster_->report(*race, rank_);
    cluster_->end_block(rank_, synchronization_.has_run());
  }

 private:
  History& own_shared() {
    if (own_shared_ == nullptr) own_shared_ = &cluster_->shared(rank_);
    return *own_shared_;
  }

  /// For a copy, a signal, or an access to another block's memory.
  [[gnu::noinline]] void on_other_access(const AccessEvent& event) {
    const Scope of_shared = cluster_->has_several_blocks() ? Scope::cluster : Scope::block;
    const Record record =
        record_of(event, synchronization_.stamp_of(event), event.region != nullptr ? Scope::device : of_shared);
    if (event.access.proxy == Proxy::tensor_map) return read_tensor_map(event, record);
    const auto add = [&](Mask lanes, const Knowledge& knowledge) {
      NewAccess access{record, lanes, event.base, event.offsets, event.memory, event.values, knowledge};
      if (event.region != nullptr) return add_global(*event.region, access);
      // The source of a copy to another block is in use until that block has seen it arrive.
      const bool is_sent =
          event.kind == AccessKind::read && record.engine == Engine::mbarrier && cluster_->has_several_blocks();
      if (event.rank != rank_ || is_sent) cluster_->add_remote(record, event, lanes, knowledge);
      if (event.is_in_pieces() && event.kind == AccessKind::read) access.proxy = Proxy::async;
      if (record.engine == Engine::bulk_source) unfinished_reads_.add(record, event.offsets[first_lane(lanes)]);
      cluster_->shared(event.rank).add(access);
    };
    if (event.is_in_pieces()) return add(event.lanes, synchronization_.knowledge_of_issuers(event));
    synchronization_.for_each_knowledge(event, [&](Mask lanes, const Knowledge& knowledge) {
      if (event.access.purpose != Purpose::mbarrier || !knowledge.initialized) return add(lanes, knowledge);
      Knowledge widened = knowledge;
      widened.known.merge(knowledge.initialized);
      add(lanes, widened);
    });
    if (event.access.is_signal()) synchronization_.signal(event);
  }

  void read_tensor_map(const AccessEvent& event, const Record& record) {
    const Clock acquired = synchronization_.acquired_for(event);
    synchronization_.for_each_knowledge(event, [&](Mask lanes, const Knowledge& knowledge) {
      add_global(*event.region, {record, lanes, event.base, event.offsets, event.memory, nullptr, knowledge,
                                 Proxy::tensor_map, acquired});
    });
  }

  void add_global(const Region& region, const NewAccess& access) {
    cluster_->has_accessed_global = true;
    if (!transaction_.is_speculating()) return launch_.history_of(region).add(access);
    if (deferred_ == nullptr) deferred_ = &launch_.deferred_by(transaction_);
    deferred_->add(region, access);
  }

  LaunchState& launch_;
  std::shared_ptr<ClusterState> cluster_;
  std::uint32_t rank_;
  Transaction& transaction_;
  History* own_shared_ = nullptr;
  DeferredAccesses* deferred_ = nullptr;
  Synchronization synchronization_;
  UnfinishedReads unfinished_reads_;
};

}  // namespace
}  // namespace races

ObserverFactory make_race_detector(const Launch& launch, std::vector<Violation>& warnings) {
  return [state = std::make_shared<races::LaunchState>(launch, warnings)](const BlockInfo& first,
                                                                          Transaction& transaction) {
    const auto cluster = std::make_shared<races::ClusterState>(*state, first, transaction);
    Observers detectors(first.cluster_blocks);
    for (std::uint32_t rank = 0; rank < first.cluster_blocks; ++rank)
      detectors[rank] = std::make_unique<races::RaceDetector>(*state, cluster, first, rank, transaction);
    return detectors;
  };
}

}  // namespace cubin::emulator
