// After an illegal address, no context in the process works again; and a hung kernel ends only with its process. So
// cases run in a worker process, which is kept from case to case and replaced after a fault, a timeout or a crash.
#pragma once

#include <functional>

#include "runner/watchdog.hpp"

namespace cubin::runner {

/// Calls `work` in a forked worker for each index below `count`, in order, and `report` here with each result.
/// This process must have one thread, and must not have started the GPU driver.
void supervise(std::size_t count, const std::function<Result(std::size_t, Watchdog&)>& work,
               const std::function<void(std::size_t, Result)>& report);

}  // namespace cubin::runner
