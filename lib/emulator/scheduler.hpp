// The order in which things run.
//
// A GPU promises little about order, and the emulator must pick one. It does so at four levels:
//
//   - Clusters run one after another, each to its end (grid.cpp). They only seem to, when there are several cores
//     (transaction.hpp). Clusters that wait for later ones are interleaved instead, a round at a time.
//   - In a round, each warp of each of the cluster's blocks gets one time slice: it runs until it ends, must wait, or
//     has looped often (block.cpp).
//   - A warp whose lanes have diverged has several paths, and runs one at a time (warp.hpp).
//   - The lanes of a path run a step together. Their order shows only in stores, atomics and system calls.
//
// Seed 0, the default, runs blocks, warps and lanes in ascending order, and always the path that is furthest behind.
// Seed 1 is its opposite: they descend, and the path that is furthest ahead runs on. Other seeds pick pseudo-randomly
// where to start and which way to go round, which is enough to put any two in either order. With any seed but 0,
// diverged lanes may stay apart until an instruction makes them converge. If a kernel reads flags, the random seeds
// also interleave a few clusters and switch warps at flags, so that it sees the states which last only a moment.
//
// Each cluster draws from a sequence of its own, so a seed gives the same results on every run and any number of cores.
#pragma once

#include "emulator/lanes.hpp"

namespace cubin::emulator {

/// The numbers below `count`, starting at `first` and wrapping around.
struct Order {
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  bool descends = false;

  std::uint64_t operator[](std::uint64_t position) const {
    return wrapped(descends ? first + count - position : first + position);
  }

  [[nodiscard]] std::uint64_t position_of(std::uint64_t number) const {
    return wrapped(descends ? first + count - number : number + count - first);
  }

 private:
  [[nodiscard]] std::uint64_t wrapped(std::uint64_t number) const { return number < count ? number : number - count; }
};

class Scheduler {
 public:
  explicit Scheduler(std::uint64_t seed) : seed_(seed), state_(seed * kMultiplier) {}

  /// Begins the sequence of the cluster with this index.
  void start_cluster(std::uint64_t index) {
    state_ = seed_ * kMultiplier * (2 * index + 1);
    lanes_ = order_of(kWarpSize);
  }

  /// The order of `count` clusters, blocks or warps. Its first is also which of `count` paths to run.
  Order order_of(std::uint64_t count) {
    if (is_ascending() || count == 0) return {count, 0, false};
    if (seed_ == kDescending) return {count, count - 1, true};
    state_ = (state_ ^ state_ >> 29) * kMultiplier;
    return {count, (state_ >> 24) % count, state_ >> 63 != 0};
  }

  /// Visits the lanes in the cluster's order. It draws nothing, so a fast path that skips it changes no later pick.
  template <typename Visit>
  [[gnu::always_inline]] void order_lanes(Mask lanes, const Visit& visit) const {
    if (is_ascending()) return for_each_lane(lanes, visit);
    for (unsigned position = 0; position < kWarpSize; ++position) {
      if (const auto lane = static_cast<unsigned>(lanes_[position]); (lanes & bit_of(lane)) != 0) visit(lane);
    }
  }

  /// Whether a warp that has just used a flag or an atomic lets others run.
  bool preempts() { return is_random() && order_of(2).first != 0; }

  [[nodiscard]] bool is_ascending() const { return seed_ == 0; }
  [[nodiscard]] bool is_random() const { return seed_ > kDescending; }

 private:
  static constexpr std::uint64_t kDescending = 1;
  static constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;

  std::uint64_t seed_;
  std::uint64_t state_;
  Order lanes_;
};

}  // namespace cubin::emulator
