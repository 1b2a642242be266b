#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// The registers that a step may read. It errs towards too many, and may name some beyond the last.
std::vector<RegisterIndex> reads_of(const Step& step);

/// Whether every thread that passes the step gets new values in all its results.
bool is_sure_to_write(const Step& step);

/// For each step of the kernel, counting from its entry, whether it is the first or a branch leads to it or past it.
std::vector<bool> find_leaders(const Program& program);

/// For each register, whether a thread may read it in the kernel before it has written it there.
std::vector<bool> find_live_at_entry(const Program& program);

}  // namespace cubin::emulator
