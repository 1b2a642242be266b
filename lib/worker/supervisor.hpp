// After an illegal address, no context in the process works again; and a hung kernel ends only with its process. So
// cases run in worker processes, each kept from case to case and replaced after a fault, a timeout or a crash.
// The replacement goes on with the same case if its result asks for that.
#pragma once

#include "support/interruption.hpp"
#include "worker/worker.hpp"

namespace cubin::worker {

struct Supervision {
  std::size_t case_count = 0;
  unsigned worker_count = 1;
  Work work{};  ///< Called in a worker.

  std::function<void(std::size_t index)> on_wait{};  ///< Called when the next case to report is still running.
  std::function<void(std::size_t index, Result)> on_result{};  ///< Called in the order of the cases.
};

/// Returns once every case is reported or, after an interruption, those that had finished. No worker is left.
/// This process must have one thread, and must not have started the GPU driver.
void supervise(const Supervision& supervision, const Interruption& interruption);

}  // namespace cubin::worker
