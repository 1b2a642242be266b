// A vector clock: for every thread of the launch, the latest time whose accesses happen before some point.
//
// A launch may have millions of threads, and a chain of blocks that each wait for the one before has a clock for every
// block. So a clock is an immutable trie of blocks, which shares all that it can with the clocks that it was merged
// from. Within a block, it is usually a single time: that of the last barrier.
#pragma once

#include <memory>
#include <vector>

#include "emulator/observer.hpp"

namespace cubin::emulator::races {

/// Whose accesses a time counts: a warp's own, its copies by one Engine, or those that complete at one mbarrier.
/// Copies are numbered by AsyncCopy::number in place of the block's time.
using Agent = std::uint16_t;
inline constexpr Agent kFirstCopyAgent = 32;
inline constexpr Agent kFirstBulkAgent = kFirstCopyAgent * (1 + kGroupEngines);

/// When an access was made, and by whom but for the lane.
struct Stamp {
  std::uint32_t block = 0;
  std::uint32_t time = 0;
  Agent agent = 0;
  std::uint8_t rank = 0;  ///< Of the block in its cluster. Clocks ignore it.

  /// The first block of the cluster.
  [[nodiscard]] std::uint32_t cluster() const { return block - rank; }
  [[nodiscard]] bool is_async() const { return agent >= kFirstCopyAgent; }

  /// The same access, once it has passed a fence for the proxy. A clock keeps those as if they were another block's.
  [[nodiscard]] Stamp past_fence(Proxy proxy) const {
    return {block | static_cast<std::uint32_t>(proxy) << 30, time, agent};
  }
};

class Clock {
 public:
  /// Nothing happens before it.
  Clock() = default;

  /// These lanes' accesses, up to and including the stamp's time.
  Clock(const Stamp& stamp, Mask lanes);

  /// The accesses of all of a block's threads up to and including `time`, but not their copies.
  static Clock of_block(std::uint32_t block, std::uint32_t time);

  /// The lanes whose accesses with that stamp happen before this clock.
  [[nodiscard]] Mask lanes_at(const Stamp& stamp) const;

  /// Whether the block's start happens before this clock, as it does if any of its accesses does.
  [[nodiscard]] bool has_started(std::uint32_t block) const { return leaf_of(block) != nullptr; }

  /// The block's accesses that happen before this clock, as having passed a fence for the proxy.
  [[nodiscard]] Clock past_fence(std::uint32_t block, Proxy proxy) const;

  /// Adds all that happens before the other clock.
  void merge(const Clock& other) {
    if (other.root_ && other.root_ != root_) root_ = merged(root_, other.root_);
  }

  explicit operator bool() const { return root_ != nullptr; }

  /// Clocks that were made in different ways may have the same times, and still differ.
  friend bool operator==(const Clock&, const Clock&) = default;

 private:
  struct Node;
  using Pointer = std::shared_ptr<const Node>;

  [[nodiscard]] const Node* leaf_of(std::uint32_t block) const;
  static Pointer merged(const Pointer& a, const Pointer& b);
  static Pointer merged_blocks(const Pointer& a, const Pointer& b);

  Pointer root_;
};

}  // namespace cubin::emulator::races
