// The order in which things run.
//
// A GPU promises little about order, and the emulator must pick one. It does so at four levels:
//
//   - Clusters run one after another, each to its end (grid.cpp). They only seem to, when there are several cores
//     (transaction.hpp). Clusters that wait for later ones are interleaved instead, a round at a time.
//   - In a round, each warp gets one time slice: it runs until it ends, must wait, or has looped often (block.cpp).
//   - A warp whose lanes have diverged has several paths, and runs one at a time (warp.hpp).
//   - The lanes of a path run a step together. Their order shows only in stores, atomics and system calls.
//
// At each level the candidates form a list, and the Scheduler picks the one that goes first. The others follow in list
// order, wrapping around, which is enough to put any two in either order. Seed 0, the default, always picks the head of
// the list: ascending blocks, warps and lanes, and the path that is furthest behind. Other seeds pick pseudo-randomly,
// so diverged lanes may stay apart until an instruction makes them converge.
//
// Each cluster draws from a sequence of its own, so a seed gives the same results on every run and any number of cores.
#pragma once

#include "emulator/lanes.hpp"

namespace cubin::emulator {

class Scheduler {
 public:
  explicit Scheduler(std::uint64_t seed) : seed_(seed) {}

  /// Returns the index of the cluster that is the `position`th to start, and begins that cluster's sequence.
  std::uint64_t start_cluster(std::uint64_t position, std::uint64_t count) {
    state_ = seed_ * kMultiplier;
    const std::uint64_t index = (pick_first(count) + position) % count;
    state_ *= 2 * index + 1;
    return index;
  }

  /// Which of `count` warps or paths goes first.
  std::uint64_t pick_first(std::uint64_t count) {
    if (is_ascending() || count == 0) return 0;
    state_ = (state_ ^ state_ >> 29) * kMultiplier;
    return (state_ >> 32) % count;
  }

  /// Visits the lanes in the current order. It draws nothing, so a fast path that skips it changes no later pick.
  template <typename Visit>
  [[gnu::always_inline]] void order_lanes(Mask lanes, const Visit& visit) const {
    const auto first = static_cast<unsigned>(state_ >> 59);
    for (Mask rest = std::rotr(lanes, static_cast<int>(first)); rest != 0; rest &= rest - 1)
      visit((first + first_lane(rest)) % kWarpSize);
  }

  [[nodiscard]] bool is_ascending() const { return seed_ == 0; }

 private:
  static constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  std::uint64_t seed_;
  std::uint64_t state_ = 0;  // It stays 0 for seed 0.
};

}  // namespace cubin::emulator
