// What the code around an access uses it for. One instruction can be a bug or a harmless habit: a volatile load may
// poll a flag, or stand in for a barrier; a plain load that races with atomics may be a loop's first guess.
#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// Sets Access::purpose in every step, and Program::reads_signals.
void find_purposes(Program& program);

}  // namespace cubin::emulator
