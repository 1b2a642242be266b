#pragma once

#include "runner/host_data.hpp"
#include "runner/watchdog.hpp"

namespace cubin::runner {

/// Runs a plan's launches once, on fresh buffers and freshly loaded modules, and brings everything back to the host.
/// `number` picks the poison. `so_far` is the result that a timeout is added to. A fault is thrown.
HostData run_trial(const plan::Plan& plan, unsigned number, device::Device& device, Watchdog& watchdog,
                   const Result& so_far);

}  // namespace cubin::runner
