#pragma once

#include "check/device_session.hpp"
#include "result/watchdog.hpp"

namespace cubin::check {

struct RunOptions {
  std::uint64_t runs = 1;
  bool demands_same_bits = false;  ///< Every run must give the same results as the first.
  bool is_thorough = false;        ///< A case that passes also runs in the ways of variations.hpp.
  bool finds_races = true;         ///< The CPU device looks for races, and tracks unset values.
  std::string dump_directory{};    ///< For the final contents of the buffers. Empty for none.
};

/// Runs the plan `options.runs` times or until a problem shows, and adds the findings to the result. A run takes
/// several executions if poison may have decided its outcome. Throws if a kernel faults in an ordinary run.
void run_plan(const plan::Plan& plan, const RunOptions& options, DeviceSession& session, Watchdog& watchdog,
              Result& result);

/// Makes the checks that need no launch.
void dry_run(const plan::Plan& plan, Result& result);

}  // namespace cubin::check
