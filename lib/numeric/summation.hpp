// The order in which floats are summed. The iterations of a generator's outer loop are split into "runs" of
// consecutive ones. Each run's terms are added left to right, and then the runs' sums are. So GPU threads can take a
// run each, and still get the host's bits.
#pragma once

#include "numeric/portable.hpp"

namespace cubin::numeric {

inline constexpr std::uint64_t kShortestSummedRun = 4096;
inline constexpr std::uint64_t kMostRuns = 8192;

/// The length of each run but the last, for a loop of `count` iterations.
CUBIN_PORTABLE constexpr std::uint64_t run_length(std::uint64_t count, std::uint64_t shortest = kShortestSummedRun) {
  return count <= shortest * kMostRuns ? shortest : (count - 1) / kMostRuns + 1;
}

}  // namespace cubin::numeric
