// Which regions a launch may write. Most of what a kernel reads, no thread of it writes, and such reads need no checks.
// This is only a forecast: a region that is written after all is checked from then on (Region::is_read_only).
#pragma once

#include "emulator/grid.hpp"

namespace cubin::emulator {

/// Follows the address of every store and atomic back to the parameters and constants that it is computed from.
StoreRoots find_store_roots(const Program& program);

/// Marks the regions that no root points into. If there are other roots, it marks the spec's inputs.
void mark_read_only_regions(const Launch& launch);

}  // namespace cubin::emulator
