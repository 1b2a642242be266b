// In a short kernel, most steps compute the same values in every block: from parameters, %tid and the launch's sizes.
// A Warp is reused for block after block, so it runs those only once, and keeps its registers in between.
#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// Moves such steps to Program::invariant_steps, and lists the registers that each block must still reset. Whatever
/// judges the code from its steps must come first.
void hoist_invariants(Program& program);

}  // namespace cubin::emulator
