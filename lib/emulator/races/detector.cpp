#include "emulator/races/detector.hpp"

#include <set>

#include "emulator/races/report.hpp"

namespace cubin::emulator {
namespace races {
namespace {

/// What the blocks of a launch share.
class LaunchState {
 public:
  LaunchState(const Launch& launch, std::vector<Violation>& warnings)
      : memory_(launch.module.memory()),
        any_block_(launch.program, launch.grid, launch.block, launch.dynamic_shared),
        warnings_(warnings) {}

  History& history_of(const Region& region) {
    const std::size_t index = memory_.index_of(region);
    if (index >= histories_.size()) histories_.resize(index + 1);
    if (!histories_[index]) {
      histories_[index] = std::make_unique<History>(region.size, &sealed_,
                                                    [this, &region](const Race& race) { report(race, &region); });
    }
    return *histories_[index];
  }

  void seal(std::uint32_t block) {
    if (block >= sealed_.size()) sealed_.resize(std::size_t{block} + 1);
    sealed_[block] = true;
  }

  void report(const Race& race, const Region* region) {
    if (!race.is_harmless()) throw describe(race, region, any_block_);
    if (warned_.insert(race.cause).second) warnings_.push_back(describe(race, region, any_block_));
  }

  Flags flags;

 private:
  const Memory& memory_;
  BlockInfo any_block_;
  std::vector<std::unique_ptr<History>> histories_;  // By region.
  SealedBlocks sealed_;
  std::vector<Violation>& warnings_;
  std::set<Race::Cause> warned_;
};

Record record_of(const AccessEvent& event, const Stamp& stamp) {
  const Access& access = event.access;
  const bool is_narrow = access.scope == Scope::block && event.region != nullptr && access.purpose != Purpose::guess;
  Strength strength = is_narrow ? Strength::block : Strength::device;
  if (access.is_volatile && access.purpose == Purpose::data) strength = Strength::volatile_data;
  if (!access.is_signal()) strength = Strength::weak;
  return {.stamp = stamp,
          .step = event.step,
          .first_thread = static_cast<std::uint16_t>(event.first_thread),
          .size = access.size,
          .kind = event.kind,
          .strength = strength,
          .observes =
              event.kind != AccessKind::write && strength >= Strength::block && access.purpose != Purpose::reduction,
          .engine = event.copy != nullptr ? event.copy->engine : Engine::cp_async,
          .issuer = static_cast<std::uint8_t>(first_lane(event.copy != nullptr ? event.copy->issuers : 0))};
}

class RaceDetector final : public Observer {
 public:
  RaceDetector(LaunchState& launch, const BlockInfo& block, Transaction& transaction)
      : launch_(launch), block_(block), transaction_(transaction), synchronization_(block, launch.flags) {}

  void on_access(const AccessEvent& event) override {
    const Record record = record_of(event, synchronization_.stamp_of(event));
    const auto add = [&](Mask lanes, const Knowledge& knowledge) {
      const NewAccess access{record, lanes, event.base, event.offsets, event.memory, event.values, knowledge};
      event.region != nullptr ? add_global(*event.region, access) : shared().add(access);
    };
    if (event.is_in_pieces()) return add(event.lanes, synchronization_.knowledge_of_issuers(event));
    synchronization_.for_each_knowledge(event, add);
    if (event.access.is_signal()) synchronization_.signal(event);
  }

  void on_free(const Region& heap, const Span& span) override { launch_.history_of(heap).forget(span); }

  void on_converge(const Actor& actor, bool orders_accesses) override {
    synchronization_.converge(actor, orders_accesses);
  }

  void on_barrier_arrival(const Actor& actor, unsigned barrier) override {
    synchronization_.arrive_at_barrier(actor, barrier);
  }

  void on_barrier(unsigned barrier, WarpMask warps) override {
    if (synchronization_.pass_barrier(barrier, warps) && shared_) shared_->note_barrier();
  }

  void on_fence(const Actor& actor, const Access& ordering) override { synchronization_.fence(actor, ordering); }

  void on_mbarrier(MbarrierEvent event, const Actor& actor, std::uint32_t address, const Access& ordering) override {
    synchronization_.use_mbarrier(event, actor, address, ordering);
  }

  void on_copies_complete(const Actor& actor, const AsyncCopy& last) override {
    synchronization_.complete_copies(actor, last);
  }

  void on_end() override {
    if (!has_accessed_global_ || synchronization_.has_released_to_device()) return;
    transaction_.defer([&launch = launch_, block = static_cast<std::uint32_t>(block_.index)] { launch.seal(block); });
  }

 private:
  /// Cooperative groups keep their large tiles' scratch in the reserved shared memory. They reuse it after only a
  /// shuffle, as the GPU's maker may, and no author could change that.
  [[nodiscard]] bool is_within_library_scratch(const Race& race) const {
    const SharedVariable& first = block_.shared_variable_near(0);
    return first.address == 0 && race.offset - first.offset < first.size &&
           race.earlier.first_thread == race.later.first_thread;
  }

  History& shared() {
    if (shared_) return *shared_;
    return shared_.emplace(block_.shared_bytes, nullptr, [this](const Race& race) {
      if (is_within_library_scratch(race)) return;
      if (!race.is_harmless()) launch_.report(race, nullptr);
      if (warned_.insert(race.cause).second)
        transaction_.defer([&launch = launch_, race] { launch.report(race, nullptr); });
    });
  }

  void add_global(const Region& region, const NewAccess& access) {
    has_accessed_global_ = true;
    if (!transaction_.is_speculating()) return launch_.history_of(region).add(access);
    const std::size_t value_bytes = access.values != nullptr ? kWarpSize * access.record.size : 0;
    transaction_.defer([&launch = launch_, &region, record = access.record, lanes = access.lanes, base = access.base,
                        offsets = access.offsets, memory = access.memory,
                        values = Bytes(access.values, access.values + value_bytes), knowledge = access.knowledge] {
      launch.history_of(region).add({record, lanes, base, offsets, memory, values.data(), knowledge});
    });
  }

  LaunchState& launch_;
  const BlockInfo& block_;
  Transaction& transaction_;
  Synchronization synchronization_;
  std::optional<History> shared_;
  std::set<Race::Cause> warned_;
  bool has_accessed_global_ = false;
};

}  // namespace
}  // namespace races

ObserverFactory make_race_detector(const Launch& launch, std::vector<Violation>& warnings) {
  return [state = std::make_shared<races::LaunchState>(launch, warnings)](const BlockInfo& block,
                                                                          Transaction& transaction) {
    return std::make_unique<races::RaceDetector>(*state, block, transaction);
  };
}

}  // namespace cubin::emulator
