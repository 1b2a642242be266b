// After an illegal address, no context in the process works again; and a hung kernel ends only with its process. So
// cases run in worker processes, each kept from case to case and replaced after a fault, a timeout or a crash.
// The replacement goes on with the same case if its result asks for that.
//
// Each device has a main worker. Helpers run other cases beside it or, for a GPU, only compile them ahead of it. They
// must not change a verdict, although they compete for cores, memory and processes. So a result that a lack of those
// could explain is dropped, and the case runs again alone: in the main worker, once all earlier cases have ended, and
// with no helper alive.
#pragma once

#include "support/interruption.hpp"
#include "worker/turn.hpp"

namespace cubin::worker {

struct Supervision {
  std::size_t case_count = 0;
  unsigned device_count = 1;
  unsigned helper_count = 0;          ///< Fewer are used if the system refuses a process.
  bool is_on_gpu = false;             ///< Then helpers only compile.
  double seconds_before_helpers = 0;  ///< A run that ends sooner does not pay for starting them.
  Work work{};

  /// Optional. True for a case that must run alone, and only once. Helpers still compile for it.
  std::function<bool(std::size_t index)> keeps_order{};

  std::function<void(std::size_t index)> on_wait{};  ///< Called when the next case to report is still running.
  std::function<void(std::size_t index, Result)> on_result{};  ///< Called in the order of the cases.
};

/// Returns once every case is reported or, after an interruption, those that had finished. No worker is left.
/// This process must have one thread, and must not have started the GPU driver.
void supervise(const Supervision& supervision, const Interruption& interruption);

}  // namespace cubin::worker
