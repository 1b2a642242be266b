// What the code around an access uses it for. One instruction can be a bug or a harmless habit: a volatile load may
// poll a flag, or stand in for a barrier; a plain load that races with atomics may be a loop's first guess.
#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// Sets each step's has_effect, its access's purpose and may_guess, and what Program says of all steps together.
void find_idioms(Program& program);

}  // namespace cubin::emulator
