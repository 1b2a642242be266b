#include "emulator/race_detector.hpp"

#include <algorithm>
#include <utility>

#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

using Times = std::vector<std::uint32_t>;

/// A time for each thread. It is immutable and shared, since a barrier gives all threads the same one. Null is empty.
using VectorClock = std::shared_ptr<const Times>;

void raise_to(Times& times, const Times& other) {
  for (std::size_t thread = 0; thread < times.size(); ++thread) times[thread] = std::max(times[thread], other[thread]);
}

VectorClock merged(const VectorClock& a, const VectorClock& b) {
  if (!a || !b || a == b) return a ? a : b;
  Times times = *a;
  raise_to(times, *b);
  return std::make_shared<const Times>(std::move(times));
}

class RaceDetector final : public Observer {
 public:
  explicit RaceDetector(const BlockInfo& block)
      : block_(block),
        history_(block.shared_bytes),
        threads_(block.thread_count(), {1, std::make_shared<const Times>(block.thread_count()), nullptr}) {}

  void on_access(const AccessEvent& event) override {
    for_each_lane(event.lanes, [&](unsigned lane) {
      std::uint64_t address = event.addresses[lane];
      const Space space = event.access.space_at(address);
      if (space == Space::shared) {
        address = static_cast<std::uint32_t>(address);
        check(event, lane, static_cast<std::uint32_t>(address));
      }
      if (event.access.may_signal() && space != Space::local) use_flag(event, lane, address);
    });
  }

  void on_barrier(BarrierEvent event, const Actor& actor, unsigned barrier) override {
    switch (event) {
      case BarrierEvent::converge: acquire(actor, release(actor, nullptr)); break;
      case BarrierEvent::arrive: barriers_[barrier] = release(actor, barriers_[barrier]); break;
      case BarrierEvent::complete: completed_ = merged(std::exchange(barriers_[barrier], nullptr), exited_); break;
      case BarrierEvent::leave: acquire(actor, completed_); break;
      case BarrierEvent::exit: exited_ = release(actor, exited_); break;
    }
  }

  void on_fence(const Actor& actor) override {
    const VectorClock clock = release(actor, nullptr);  // Coarser than a clock for each lane, but 32 times as cheap.
    for_each_lane(actor.lanes, [&](unsigned lane) { threads_[actor.first_thread + lane].at_last_fence = clock; });
  }

 private:
  struct Record {
    std::uint32_t thread = 0;
    std::uint32_t step = 0;
    std::uint32_t time = 0;  ///< 0, which happens before everything, if there was no access.
    bool is_strong = false;
  };
  struct ByteHistory {
    Record write;
    std::array<Record, 2> reads;        ///< The first is kept for as long as it could race. The second is the latest.
    std::optional<std::uint8_t> value;  ///< What `write` stored, unless it was atomic.
  };
  struct Thread {
    std::uint32_t time;
    VectorClock clock;
    VectorClock at_last_fence;
  };

  /// Compares one lane's access with the history of its bytes, and adds it to them.
  void check(const AccessEvent& event, unsigned lane, std::uint32_t address) {
    const unsigned size = event.access.size;
    if (!variable_->holds(address, size)) variable_ = &block_.shared_variable_near(address);
    const std::uint32_t offset = address - variable_->address;
    const std::uint32_t thread = event.first_thread + lane;
    const Record now{thread, event.step, threads_[thread].time, event.access.is_strong};
    const std::uint32_t* const clock = threads_[thread].clock->data();
    const auto is_ordered = [&](const Record& old) { return old.thread == thread || old.time <= clock[old.thread]; };
    const auto races = [&](const Record& old) { return !(old.is_strong && now.is_strong) && !is_ordered(old); };
    for (unsigned index = 0; index < size; ++index) {
      ByteHistory& byte = history_[variable_->offset + offset + index];
      const auto value = event.values != nullptr ? std::optional(event.values[lane * size + index]) : std::nullopt;
      if (races(byte.write) && !(value && byte.value == value)) report(event, thread, offset, byte.write, "wrote");
      if (event.kind == AccessKind::read) {
        byte.reads[is_ordered(byte.reads[0]) ? 0 : 1] = now;
        continue;
      }
      for (const Record& read : byte.reads) {
        if (races(read)) report(event, thread, offset, read, "read");
      }
      byte.write = now;
      byte.value = value;
    }
  }

  [[noreturn]] void report(const AccessEvent& event, std::uint32_t thread, std::uint32_t offset, const Record& earlier,
                           std::string_view verb) const {
    throw Violation(Violation::Rule::race,
                    formatted("{} {} at offset {} of {}\nat {}\nwith no barrier since {} {} them\nat {}",
                              block_.thread_name(thread), describe_access(event.kind, event.access.size), offset,
                              name_of(*variable_), block_.location_of(event.step), block_.thread_name(earlier.thread),
                              verb, block_.location_of(earlier.step)));
  }

  void use_flag(const AccessEvent& event, unsigned lane, std::uint64_t address) {
    const Actor actor{event.first_thread, bit_of(lane)};
    if (event.kind != AccessKind::write) {
      if (const auto flag = flags_.find(address); flag != flags_.end()) acquire(actor, flag->second);
    }
    if (event.kind == AccessKind::read) return;
    if (event.access.releases) {
      flags_[address] = release(actor, flags_[address]);
    } else if (const VectorClock& fenced = threads_[event.first_thread + lane].at_last_fence) {
      flags_[address] = merged(flags_[address], fenced);
    }
  }

  /// Returns `clock` with the actor's clocks and times merged in.
  VectorClock release(const Actor& actor, const VectorClock& clock) {
    Times times = clock ? *clock : Times(threads_.size());
    const Times* previous = nullptr;
    for_each_lane(actor.lanes, [&](unsigned lane) {
      Thread& thread = threads_[actor.first_thread + lane];
      if (thread.clock.get() != previous) raise_to(times, *thread.clock);
      previous = thread.clock.get();
      times[actor.first_thread + lane] = thread.time++;
    });
    return std::make_shared<const Times>(std::move(times));
  }

  /// Lanes that shared a clock before share one afterwards, which keeps merges few.
  void acquire(const Actor& actor, const VectorClock& clock) {
    VectorClock before;
    VectorClock after;
    for_each_lane(actor.lanes, [&](unsigned lane) {
      VectorClock& own = threads_[actor.first_thread + lane].clock;
      if (own != before) after = merged(before = own, clock);
      own = after;
    });
  }

  const BlockInfo& block_;
  const SharedVariable* variable_ = block_.shared_variables.data();  // The one that was accessed last.
  std::vector<ByteHistory> history_;
  std::vector<Thread> threads_;
  std::array<VectorClock, kBarriers> barriers_;
  VectorClock completed_;  // Of the barrier that warps are leaving.
  VectorClock exited_;
  std::unordered_map<std::uint64_t, VectorClock> flags_;
};

}  // namespace

std::unique_ptr<Observer> make_race_detector(const BlockInfo& block) {
  return block.shared_bytes != 0 ? std::make_unique<RaceDetector>(block) : nullptr;
}

}  // namespace cubin::emulator
