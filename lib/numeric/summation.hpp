// The order in which floats are summed. The values of a generator's first `for` are split into runs. Each run's terms
// are added left to right, and then so are the runs. That lets a GPU share out a long sum and still get the host's
// bits.
#pragma once

#include "numeric/portable.hpp"

namespace cubin::numeric {

inline constexpr std::uint64_t kShortestSummedRun = 4096;
inline constexpr std::uint64_t kMostRuns = 8192;

/// For a `for` with `count` values.
CUBIN_PORTABLE constexpr std::uint64_t run_length(std::uint64_t count, std::uint64_t shortest = kShortestSummedRun) {
  return count <= shortest * kMostRuns ? shortest : (count - 1) / kMostRuns + 1;
}

}  // namespace cubin::numeric
