// PTX gives nearly every value a register of its own, and a register takes 128 bytes, so a block's registers soon
// outgrow the host's first cache. Most values are used only a few steps after they are made, and can share a few.
#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// Renames those of the kernel's registers that only one basic block uses. Whatever judges the code from its registers
/// must come first.
void reuse_registers(Program& program);

}  // namespace cubin::emulator
