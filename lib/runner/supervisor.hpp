// After an illegal address, no context in the process works again; and a hung kernel ends only with its process. So
// cases run in worker processes, each kept from case to case and replaced after a fault, a timeout or a crash.
#pragma once

#include "runner/worker.hpp"
#include "support/interruption.hpp"

namespace cubin::runner {

struct Supervision {
  std::size_t case_count = 0;
  unsigned lane_count = 1;  ///< How many workers run at once.
  Work work{};              ///< Called in a worker.

  std::function<void(std::size_t index)> on_wait{};  ///< This case is the next to be reported, and is running.
  std::function<void(std::size_t index, Result)> on_result{};  ///< In the order of the indexes.
};

/// Returns once every case is reported or, after an interruption, those that had finished. No worker is left.
/// This process must have one thread, and must not have started the GPU driver.
void supervise(const Supervision& supervision, const Interruption& interruption);

/// Asks the driver in a process of its own, so that this one can still fork workers. 0 if there is none.
unsigned count_gpus(const std::string& kind);

}  // namespace cubin::runner
