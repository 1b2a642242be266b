// The race detector, driven by events alone. The last case runs it inside the emulator, under other schedules.
#include "emulator/race_detector.hpp"

#include <doctest/doctest.h>

#include <set>

#include "emulator/grid.hpp"
#include "emulator/linker.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

constexpr Access kPlainWord{Space::shared, 4};
constexpr Access kStrongWord{Space::shared, 4, true};
constexpr Access kReleasedWord{Space::shared, 4, true, true};
constexpr std::uint64_t kTile = kStaticSharedBase;
constexpr std::uint64_t kFlag = kTile + 60;

/// A block of three warps with one shared variable. A step's number is the AccessKind that is made at it.
struct ObservedBlock {
  Program program = [] {
    Program made;
    made.steps = {{.origin = 0}, {.origin = 1}, {.origin = 2}};
    made.origins = {{"ld", 10, {}, {}}, {"st", 20, {}, {}}, {"atom", 30, {}, {}}};
    made.shared_variables = {{"tile", kTile, 64}};
    return made;
  }();
  BlockInfo block{program, {1, 1, 1}, {96, 1, 1}, 0};
  std::unique_ptr<Observer> detector = make_race_detector(block);

  static Actor thread(unsigned index) { return {index / kWarpSize * kWarpSize, bit_of(index % kWarpSize)}; }
  static Actor warp(unsigned index) { return {index * kWarpSize, kAllLanes}; }

  /// All lanes use the same address. A write stores `value` in every byte.
  void send(Actor actor, AccessKind kind, std::uint64_t address, const Access& access, std::uint8_t value = 0) const {
    Addresses addresses;
    addresses.fill(address);
    const Bytes values(kWarpSize * access.size, value);
    actor.step = static_cast<std::uint32_t>(kind);
    detector->on_access({actor, kind, access, addresses, kind == AccessKind::write ? values.data() : nullptr});
  }
  void read(unsigned index, std::uint64_t address = kTile, const Access& access = kPlainWord) const {
    send(thread(index), AccessKind::read, address, access);
  }
  /// Each thread writes a different value.
  void write(unsigned index, std::uint64_t address = kTile, const Access& access = kPlainWord) const {
    send(thread(index), AccessKind::write, address, access, static_cast<std::uint8_t>(index));
  }

  using Warps = std::initializer_list<unsigned>;
  void pass_barrier(Warps arriving, Warps waiting, unsigned number = 0) const {
    for (const unsigned index : arriving) detector->on_barrier(BarrierEvent::arrive, warp(index), number);
    detector->on_barrier(BarrierEvent::complete, {}, number);
    for (const unsigned index : waiting) detector->on_barrier(BarrierEvent::leave, warp(index), number);
  }
};

TEST_CASE_FIXTURE(ObservedBlock, "a race names both threads and both places") {
  write(1, kTile + 8);
  CHECK_THROWS_WITH_AS(read(40, kTile + 8),
                       "block [0, 0, 0], thread [40, 0, 0] read 4 bytes at offset 8 of the shared variable tile\n"
                       "at ld, line 10 of the PTX\n"
                       "with no barrier since block [0, 0, 0], thread [1, 0, 0] wrote them\n"
                       "at st, line 20 of the PTX",
                       Violation);
}

TEST_CASE_FIXTURE(ObservedBlock, "a race needs two threads, a common byte, a write and a weak access") {
  write(0);
  read(0);
  write(1, kTile + 4);
  send(warp(1), AccessKind::read, kTile + 8, kPlainWord);
  send(warp(2), AccessKind::atomic, kTile + 12, kStrongWord);
  CHECK_THROWS_AS(write(2), Violation);
  CHECK_THROWS_AS(read(2, kTile + 7, {Space::shared, 1}), Violation);
  CHECK_THROWS_AS(write(2, kTile + 8), Violation);
  CHECK_THROWS_AS(read(2, kTile + 12), Violation);
}

TEST_CASE_FIXTURE(ObservedBlock, "threads may write the same value") {
  send(warp(0), AccessKind::write, kTile, kPlainWord, 7);
  CHECK_NOTHROW(send(warp(1), AccessKind::write, kTile, kPlainWord, 7));
  CHECK_THROWS_AS(send(warp(2), AccessKind::write, kTile, kPlainWord, 8), Violation);
}

TEST_CASE_FIXTURE(ObservedBlock, "a generic address is checked if it is in shared memory") {
  write(0, kGlobalBase, {Space::generic, 4});
  CHECK_NOTHROW(write(1, kGlobalBase, {Space::generic, 4}));
  write(0);
  CHECK_THROWS_AS(read(1, kSharedWindow + kTile, {Space::generic, 4}), Violation);
}

TEST_CASE_FIXTURE(ObservedBlock, "converging orders only the lanes that take part") {
  write(0);
  detector->on_barrier(BarrierEvent::converge, {0, 0b11}, 0);
  CHECK_NOTHROW(read(1));
  CHECK_THROWS_AS(read(2), Violation);
}

TEST_CASE_FIXTURE(ObservedBlock, "a barrier orders what came before it, for the warps that wait") {
  write(0);
  write(32, kTile + 4);
  pass_barrier({0, 1}, {1});
  write(0, kTile + 8);
  CHECK_NOTHROW(read(32));
  CHECK_THROWS_AS(read(0, kTile + 4), Violation);
  CHECK_THROWS_AS(read(32, kTile + 8), Violation);
  pass_barrier({2}, {2});
  CHECK_THROWS_AS(read(64), Violation);
  pass_barrier({1, 2}, {1, 2}, 5);
  CHECK_NOTHROW(read(64));
}

TEST_CASE_FIXTURE(ObservedBlock, "threads that have exited are ordered by the next barrier") {
  write(0);
  detector->on_barrier(BarrierEvent::exit, warp(0), 0);
  CHECK_THROWS_AS(read(32), Violation);
  pass_barrier({1, 2}, {1, 2});
  CHECK_NOTHROW(read(32));
}

TEST_CASE_FIXTURE(ObservedBlock, "a flag orders accesses only with a fence or release semantics") {
  write(0);
  write(0, kFlag, kStrongWord);
  read(32, kFlag, kStrongWord);
  CHECK_THROWS_AS(read(32), Violation);

  SUBCASE("a fence") {
    detector->on_fence(thread(0));
    write(0, kFlag, kStrongWord);
  }
  SUBCASE("release") { write(0, kFlag, kReleasedWord); }
  read(32, kFlag, kStrongWord);
  CHECK_NOTHROW(read(32));
  CHECK_THROWS_AS(read(64), Violation);
}

TEST_CASE("a block without shared memory gets no race detector") {
  const Program program;
  CHECK(make_race_detector(BlockInfo(program, {1, 1, 1}, {32, 1, 1}, 0)) == nullptr);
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
  const auto order_for = [&](std::uint64_t seed, const std::vector<ObserverFactory>& observers) {
    std::vector<std::uint32_t> order(4 * 64);
    const Memory::Allocation y(memory, {"y", 4 * (order.size() + 1)});
    const auto address = std::bit_cast<std::array<std::uint8_t, 8>>(y.address());
    run_grid({module,
              program,
              textures,
              {4, 1, 1},
              {64, 1, 1},
              0,
              {address.begin(), address.end()},
              false,
              observers,
              seed});
    std::memcpy(order.data(), y.data() + 4, 4 * order.size());
    return order;
  };
  const std::vector<std::uint32_t> by_default = order_for(0, {});
  // Warp 1 completes the barrier and goes straight on, so it draws before warp 0.
  for (std::uint32_t ticket = 0; ticket < by_default.size(); ++ticket)
    REQUIRE(by_default[ticket] == (ticket ^ kWarpSize));
  std::set<std::uint32_t> blocks;
  std::set<std::uint32_t> warps;
  std::set<std::uint32_t> lanes;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const std::vector<std::uint32_t> order = order_for(seed, {});
    CHECK(order == order_for(seed, {make_race_detector}));
    CHECK(std::is_permutation(order.begin(), order.end(), by_default.begin()));
    blocks.insert(order.front() / 64);
    warps.insert(order.front() % 64 / kWarpSize);
    lanes.insert(order.front() % kWarpSize);
  }
  CHECK(std::min({blocks.size(), warps.size(), lanes.size()}) > 1);
}

}  // namespace
}  // namespace cubin::emulator
