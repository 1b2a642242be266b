// Proxy fences. TMA and wgmma reach memory by paths of their own, which PTX calls proxies, and which see an ordinary
// write only if a fence for that proxy lies between the two, in any thread on the way.
//
// At such a fence, a thread notes in its clock that all of its cluster's accesses that it comes after have passed the
// fence (Clock::past_fence). Barriers and flags then carry that note as they carry the rest of the clock.
//
// A tensor map needs a second fence, by which the block that uses it acquires that one map.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "emulator/races/clock.hpp"
#include "emulator/tensor_map.hpp"

namespace cubin::emulator::races {

/// The fences by which one block has acquired tensor maps.
class AcquiredMaps {
 public:
  /// `known` is the clock of the lanes at their fence.
  void add(std::uint64_t address, const Stamp& fence, Mask lanes, const Clock& known) {
    std::vector<Fence>& fences = fences_[address];
    const auto is_own = [&](const Fence& earlier) { return earlier.stamp.agent == fence.agent; };
    const auto own = fences.size() < kMaxFences ? fences.rend() : std::find_if(fences.rbegin(), fences.rend(), is_own);
    if (own == fences.rend()) return fences.push_back({fence, lanes, known});
    // The warp's last fence stands for this one too, which can hide a missing fence but cannot invent one.
    own->lanes |= lanes;
    own->known.merge(known);
    std::rotate(own.base() - 1, own.base(), fences.end());
  }

  /// The clock at the latest fence that happens before `now`, for the map that holds the address.
  [[nodiscard]] Clock before(std::uint64_t address, const Clock& now) const {
    const auto found = fences_.find(address / TensorMap::kAlignment * TensorMap::kAlignment);
    if (found == fences_.end()) return {};
    for (auto fence = found->second.rbegin(); fence != found->second.rend(); ++fence) {
      if ((now.lanes_at(fence->stamp) & fence->lanes) != 0) return fence->known;
    }
    return {};
  }

 private:
  static constexpr std::size_t kMaxFences = 1024;  // For one map, and then one more for each warp.

  struct Fence {
    Stamp stamp;
    Mask lanes;
    Clock known;
  };

  std::unordered_map<std::uint64_t, std::vector<Fence>> fences_;
};

}  // namespace cubin::emulator::races
