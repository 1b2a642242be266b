#pragma once

#include "check/device_session.hpp"
#include "result/watchdog.hpp"

namespace cubin::timing {

/// Adds to the result a timing of each launch and, if there are several, of the whole sequence. `other`, if not null,
/// is the same case with another module. The two are sampled alternately, so that drift affects both alike.
/// The case is then checked again, and if it no longer passes the result gets its problems and no timings.
void time_plan(const plan::Plan& plan, const plan::Plan* other, check::DeviceSession& session, Watchdog& watchdog,
               Result& result);

}  // namespace cubin::timing
