#pragma once

#include "emulator/races/history.hpp"
#include "emulator/races/remote_accesses.hpp"
#include "support/violation.hpp"

namespace cubin::emulator::races {

/// Names both accesses, and what would order them. `region` is null for the shared memory of `block`. Otherwise any
/// block of the launch will do.
Violation describe(const Race& race, const Region* region, const BlockInfo& block);

Violation describe(const EarlyCopy& copy, const Actor& actor, const BlockInfo& block);

enum class Lifetime : std::uint8_t { start, exit };

/// For an access that may be on the wrong side of the start or the exit of the block whose memory it uses.
Error describe(const RemoteAccess& access, Lifetime bound, const BlockInfo& owner);

}  // namespace cubin::emulator::races
