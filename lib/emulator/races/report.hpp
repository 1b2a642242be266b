#pragma once

#include "emulator/races/history.hpp"
#include "support/violation.hpp"

namespace cubin::emulator::races {

/// Names both accesses, and what would order them. `region` is null for shared memory. Any block of the launch will do.
Violation describe(const Race& race, const Region* region, const BlockInfo& block);

}  // namespace cubin::emulator::races
