#pragma once

#include <span>
#include <utility>

#include "emulator/lanes.hpp"

namespace cubin::emulator {

/// Those lanes of a warp that are at the same step.
struct Path {
  std::uint32_t step;
  Mask lanes;
};

/// A warp's paths that are ready to run, in order of step. No two have a lane or a step in common.
class Paths {
 public:
  [[nodiscard]] bool empty() const { return first_ == kWarpSize; }
  [[nodiscard]] std::span<const Path> all() const { return std::span(paths_).subspan(first_); }
  void clear() { first_ = kWarpSize; }

  /// Merges it with the path at its step, if there is one.
  void add(Path path) {
    if (path.lanes == 0) return;
    unsigned place = first_;
    while (place != kWarpSize && paths_[place].step < path.step) ++place;
    if (place != kWarpSize && paths_[place].step == path.step) {
      paths_[place].lanes |= path.lanes;
      return;
    }
    for (--first_; --place != first_;) std::swap(path, paths_[place]);
    paths_[first_] = path;
  }

  /// Removes the path at this position of all().
  Path take(std::size_t position) {
    Path carried = paths_[first_++];
    for (std::size_t index = 0; index < position; ++index) std::swap(carried, paths_[first_ + index]);
    return carried;
  }

 private:
  unsigned first_ = kWarpSize;  // They lie at the array's end, since most changes are to the lowest.
  PerLane<Path> paths_{};
};

}  // namespace cubin::emulator
