#pragma once

#include "emulator/launch.hpp"

namespace cubin::emulator {

/// Runs all blocks, on all cores, with the same outcome on every run. What the kernel prints goes to standard output.
/// What it does wrong is thrown: a Violation, or else an Error of kind `fault`.
void run_grid(Launch launch);

}  // namespace cubin::emulator
