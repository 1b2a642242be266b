// The race detector's parts, each beside a plain model of it. tests/cpu_device has whole kernels.
#include <doctest/doctest.h>

#include <map>
#include <random>
#include <set>

#include "emulator/linker.hpp"
#include "emulator/races/detector.hpp"
#include "emulator/races/history.hpp"

namespace cubin::emulator {
namespace {

using races::Clock;
using races::Stamp;

TEST_CASE("a clock holds the latest time of each thread that was merged into it") {
  constexpr std::array<std::uint32_t, 6> kBlocks{0, 1, 2, 7, 1000, 0xffff'ffff};
  constexpr std::array<races::Agent, 3> kAgents{0, 5, races::kFirstCopyAgent};
  constexpr std::uint32_t kTimes = 6;
  using Model = std::map<std::tuple<std::uint32_t, races::Agent, std::uint32_t>, Mask>;
  std::mt19937 random(1);
  std::vector<std::pair<Clock, Model>> clocks(8);
  for (int round = 0; round < 600; ++round) {
    auto& [clock, model] = clocks[random() % clocks.size()];
    const Stamp stamp{kBlocks[random() % kBlocks.size()], 1 + static_cast<std::uint32_t>(random() % kTimes),
                      kAgents[random() % kAgents.size()]};
    const auto half_of_lanes = random();
    const auto lanes = static_cast<Mask>(half_of_lanes & random());
    const auto add = [&, &model = model](races::Agent agent, Mask added) {
      for (std::uint32_t time = 1; time <= stamp.time; ++time) model[{stamp.block, agent, time}] |= added;
    };
    if (round % 50 == 0) {
      clock = {};
      model.clear();
    } else if (round % 3 == 0) {
      const auto [other, other_model] = clocks[random() % clocks.size()];
      clock.merge(other);
      for (const auto& [key, known] : other_model) model[key] |= known;
    } else if (round % 10 == 1) {
      clock.merge(Clock::of_block(stamp.block, stamp.time));
      for (const races::Agent agent : kAgents) add(agent, agent < races::kFirstCopyAgent ? kAllLanes : 0);
    } else {
      clock.merge({stamp, lanes});
      add(stamp.agent, lanes);
    }
    for (const std::uint32_t block : kBlocks) {
      for (const races::Agent agent : kAgents) {
        for (std::uint32_t time = 1; time <= kTimes; ++time)
          REQUIRE(clock.lanes_at({block, time, agent}) == model[{block, agent, time}]);
      }
    }
  }
}

/// Random plain accesses by a block of three warps, with barriers of some lanes in between. The model keeps every
/// access to every byte, and a whole vector clock for every thread.
class RandomBlock {
 public:
  RandomBlock(unsigned seed, bool is_shared)
      : random_(seed),
        history_(kBytes, is_shared ? nullptr : &sealed_, [this](const races::Race&) { has_race_ = true; }) {}

  /// Returns whether the model has a race, after checking that the History agrees.
  bool access() {
    const AccessKind kind = random_() % 4 == 0 ? AccessKind::write : AccessKind::read;
    if (last_.size == 0 || random_() % 4 != 0) {  // Otherwise the same place again, as in `x[i] += y`.
      const std::uint32_t alignment = random_() % 2 == 0 ? kOctetSize : 1;
      last_ = {some_lanes(), static_cast<std::uint8_t>(1U << random_() % 4),
               static_cast<std::uint32_t>(random_()) * alignment, std::array{0U, 1U, 1U, 2U, 17U}[random_() % 5]};
    }
    const Actor actor = last_.actor;
    const std::uint8_t size = last_.size;
    VectorRegister offsets;
    Bytes values(kWarpSize * size);
    bool races = false;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      offsets[lane] = (last_.start + lane * last_.stride) * size % kBytes;
      std::fill_n(&values[lane * size], size, lane + 1);  // Memory stays 0, so no store repeats another.
    }
    for_each_lane(actor.lanes, [&](unsigned lane) {
      for (unsigned byte = 0; byte < size; ++byte)
        races |= add_to_model(actor.first_thread + lane, offsets[lane] + byte, kind);
    });

    const Access plain{Space::shared, size};
    const AccessEvent event{actor, kind, plain, nullptr, 0, offsets, memory_.data(), values.data(), nullptr};
    const races::Record record{.stamp = synchronization_.stamp_of(event),
                               .first_thread = static_cast<std::uint16_t>(actor.first_thread),
                               .size = size,
                               .kind = kind};
    const bool reads_rows =
        kind == AccessKind::read && actor.lanes == kAllLanes && offsets[0] + 31 * last_.stride * size < kBytes;
    if (races::History::EarlyRead* const read = reads_rows ? history_.add_early_read() : nullptr) {
      *read = {record, {offsets[0], offsets[8], offsets[16], offsets[24]}, last_.stride * size};
    } else {
      synchronization_.for_each_knowledge(actor, [&](Mask lanes, const races::Knowledge& knowledge) {
        history_.add({record, lanes, 0, offsets, memory_.data(), values.data(), knowledge});
      });
    }
    REQUIRE(has_race_ == races);
    return races;
  }

  void synchronize() {
    std::vector<unsigned> threads;
    if (random_() % 2 == 0) {
      const Actor actor = some_lanes();
      synchronization_.converge(actor, /*orders_accesses=*/true);
      for_each_lane(actor.lanes, [&](unsigned lane) { threads.push_back(actor.first_thread + lane); });
    } else {
      const WarpMask warps = std::array{3U, 6U, 7U, 7U}[random_() % 4];
      if (synchronization_.pass_barrier(0, warps) && random_() % 2 == 0) history_.note_barrier();
      for (unsigned thread = 0; thread < kThreads; ++thread) {
        if ((warps >> thread / kWarpSize & 1) != 0) threads.push_back(thread);
      }
    }
    Times joined{};
    for (const unsigned thread : threads) {
      ++clocks_[thread][thread];
      for (unsigned other = 0; other < kThreads; ++other)
        joined[other] = std::max(joined[other], clocks_[thread][other]);
    }
    for (const unsigned thread : threads) clocks_[thread] = joined;
  }

 private:
  static constexpr unsigned kThreads = 96;
  static constexpr unsigned kBytes = 2048;
  using Times = std::array<unsigned, kThreads>;

  struct Earlier {
    unsigned thread;
    unsigned time;
    AccessKind kind;
  };

  Actor some_lanes() {
    const auto lanes = static_cast<Mask>(random_() % 2 == 0 ? kAllLanes : (random_() & random_()) | 1);
    return {static_cast<std::uint32_t>(random_() % 3 * kWarpSize), lanes};
  }

  bool add_to_model(unsigned thread, unsigned offset, AccessKind kind) {
    const bool races = std::any_of(bytes_[offset].begin(), bytes_[offset].end(), [&](const Earlier& earlier) {
      return earlier.thread != thread && (kind == AccessKind::write || earlier.kind == AccessKind::write) &&
             earlier.time >= clocks_[thread][earlier.thread];
    });
    bytes_[offset].push_back({thread, clocks_[thread][thread], kind});
    return races;
  }

  struct {
    Actor actor;
    std::uint8_t size = 0;
    std::uint32_t start = 0;  // In elements, as is the next.
    std::uint32_t stride = 0;
  } last_;
  std::mt19937 random_;
  Program program_;
  races::Flags flags_;
  races::ClusterSignals cluster_;
  races::Synchronization synchronization_{BlockInfo(program_, {1, 1, 1}, {kThreads, 1, 1}, 0), 0, cluster_, flags_};
  races::SealedBlocks sealed_;
  races::History history_;
  bool has_race_ = false;
  Bytes memory_ = Bytes(kBytes);
  std::vector<std::vector<Earlier>> bytes_{kBytes};
  std::array<Times, kThreads> clocks_{};
};

TEST_CASE("the history finds a race exactly when a model that keeps every access does") {
  unsigned accesses = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    RandomBlock block(seed, seed % 2 == 0);
    for (unsigned done = 0; done < 100 && !block.access(); ++done, ++accesses) {
      for (unsigned count = seed % 5; count > 0; --count) block.synchronize();
    }
  }
  CHECK(accesses > 10000);
}

TEST_CASE("a write races with exactly the bytes that ended blocks have read, however their reads overlap") {
  constexpr std::uint32_t kBytes = 1024;
  constexpr std::uint32_t kReaders = 8;
  const races::SealedBlocks sealed(kReaders, true);
  const Bytes memory(kBytes);
  const Bytes values(kWarpSize, 1);
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<bool> is_read(kBytes);
    std::vector<bool> has_race(kBytes);
    races::History history(kBytes, &sealed, [&](const races::Race& race) { has_race[race.offset] = true; });
    const auto add = [&](const races::Record& record, Mask lanes, const VectorRegister& offsets) {
      history.add({record, lanes, 0, offsets, memory.data(), values.data(), {}});
    };
    for (std::uint32_t block = 0; block < kReaders; ++block) {
      const auto size = static_cast<std::uint8_t>(1U << random() % 3);
      const auto start = static_cast<std::uint32_t>(random() % 64);
      const std::uint32_t stride = std::array{0U, 1U, 1U, 1U, 2U}[random() % 5];
      const auto lanes = static_cast<Mask>(random() % 3 != 0 ? kAllLanes >> random() % kWarpSize : random() | 1);
      VectorRegister offsets;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) offsets[lane] = (start + lane * stride) * size;
      for_each_lane(lanes, [&](unsigned lane) { std::fill_n(is_read.begin() + offsets[lane], size, true); });
      add({.stamp = {block, 1}, .size = size}, lanes, offsets);
    }
    for (std::uint32_t byte = 0; byte < kBytes; ++byte)
      add({.stamp = {kReaders, 1}, .size = 1, .kind = AccessKind::write}, 1, {byte});
    REQUIRE(has_race == is_read);
  }
}

TEST_CASE("a seed reorders blocks, warps and lanes, with or without the race detector") {
  // Each thread draws a ticket, and stores its own number at that place in y[1...].
  Memory memory;
  Module module(R"(.version 8.0
    .target sm_90
    .entry tickets(.param .u64 y) {
      .reg .b32 %r<3>; .reg .b64 %d<2>; .shared .b32 s;
      ld.param.u64 %d0, [y]; mad.lo.u32 %r0, %ctaid.x, 64, %tid.x;
      st.shared.u32 [s], 1; bar.sync 0; ld.shared.u32 %r2, [s];
      atom.global.add.u32 %r1, [%d0], %r2; mad.wide.u32 %d1, %r1, 4, %d0; st.global.u32 [%d1+4], %r0;
    })",
                memory);
  const Program program = link_kernel(module, "tickets");
  const Textures textures;
  const auto order_for = [&](std::uint64_t seed, bool finds_races) {
    std::vector<std::uint32_t> order(4 * 64);
    Memory::Allocation y(memory, {"y", 4 * (order.size() + 1)});
    const auto address = std::bit_cast<std::array<std::uint8_t, 8>>(y.address());
    Launch launch{module, program, textures, {4, 1, 1}, {64, 1, 1}, 0, {address.begin(), address.end()}};
    std::vector<Violation> warnings;
    const ObserverFactory detector = make_race_detector(launch, warnings);
    launch.observers = {&detector, finds_races ? 1U : 0U};
    launch.seed = seed;
    run_grid(launch);
    std::memcpy(order.data(), y.storage().values() + 4, 4 * order.size());
    return order;
  };
  const std::vector<std::uint32_t> by_default = order_for(0, false);
  // Warp 1 completes the barrier and goes straight on, so it draws before warp 0.
  for (std::uint32_t ticket = 0; ticket < by_default.size(); ++ticket)
    REQUIRE(by_default[ticket] == (ticket ^ kWarpSize));
  std::set<std::uint32_t> blocks;
  std::set<std::uint32_t> warps;
  std::set<std::uint32_t> lanes;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const std::vector<std::uint32_t> order = order_for(seed, false);
    CHECK(order == order_for(seed, true));
    CHECK(std::is_permutation(order.begin(), order.end(), by_default.begin()));
    blocks.insert(order.front() / 64);
    warps.insert(order.front() % 64 / kWarpSize);
    lanes.insert(order.front() % kWarpSize);
  }
  CHECK(std::min({blocks.size(), warps.size(), lanes.size()}) > 1);
}

}  // namespace
}  // namespace cubin::emulator
