#pragma once

#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace cubin {

/// The cores that this process may run on. std::thread::hardware_concurrency ignores taskset and batch schedulers.
std::uint64_t usable_cores();

/// Runs `work` in each of `count` new threads, or in fewer if the system refuses one.
std::vector<std::jthread> start_threads(std::uint64_t count, const std::function<void()>& work);

/// Calls `work(begin, end)` on pieces of [0, count), each `piece` long but the last, using the cores that this process
/// may run on. If pieces throw, the earliest one's exception is rethrown, so errors do not depend on timing.
void parallel_for(std::uint64_t count, std::uint64_t piece,
                  const std::function<void(std::uint64_t begin, std::uint64_t end)>& work);

}  // namespace cubin
