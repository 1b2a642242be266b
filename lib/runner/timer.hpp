#pragma once

#include "runner/watchdog.hpp"
#include "runner/workbench.hpp"

namespace cubin::runner {

/// Adds to the result a timing of each launch and, if there are several, of the whole sequence. A `rival`, which is the
/// same case with another module, takes turns with it.
void time_plan(const plan::Plan& plan, const plan::Plan* rival, Workbench& workbench, Watchdog& watchdog,
               Result& result);

}  // namespace cubin::runner
