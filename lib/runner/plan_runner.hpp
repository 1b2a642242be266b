// From a plan to its findings.
#pragma once

#include "runner/watchdog.hpp"
#include "runner/workbench.hpp"

namespace cubin::runner {

struct RunOptions {
  std::uint64_t runs = 1;
  bool demands_same_bits = false;  ///< Of every run.
  std::string dump_directory{};    ///< For the final contents of the buffers. Empty for none.
};

/// Runs it as often as the options and the poison ask, until a problem shows. A fault is thrown.
void run_plan(const plan::Plan& plan, const RunOptions& options, Workbench& workbench, Watchdog& watchdog,
              Result& result);

/// Makes the checks that need no launch.
void rehearse(const plan::Plan& plan, Result& result);

}  // namespace cubin::runner
