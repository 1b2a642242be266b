// A kernel's memory accesses go through here. Each is checked for bounds and alignment, and sent to the observers.
#pragma once

#include "emulator/cluster.hpp"

namespace cubin::emulator {

inline constexpr std::size_t kMaxAccessBytes = 32;

using Pointers = PerLane<std::uint8_t*>;

/// Each lane's value of the step's address operand.
Addresses addresses_of(Warp& warp, const Step& step);

/// Where each lane's bytes are in host memory. The pointers are valid until the next access or push on a stack.
Pointers locate_for_reading(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes);

/// `values` has `access.size` bytes for each of the 32 lanes.
void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const std::uint8_t* values);

/// For an atomic, which the caller carries out in place. It must call note_change if the value changed.
Pointers locate_for_atomic(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes);
void note_change(Warp& warp, const Access& access, std::uint64_t address);

// The same for one lane.
const std::uint8_t* read_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address);
void write_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address, const void* value);

}  // namespace cubin::emulator
