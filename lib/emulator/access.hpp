// Every memory access of a kernel goes through here, and is checked for its bounds, its alignment and, if asked, races.
#pragma once

#include "emulator/block.hpp"

namespace cubin::emulator {

using Addresses = PerLane<std::uint64_t>;
using Pointers = PerLane<std::uint8_t*>;

Addresses addresses_of(Warp& warp, const AddressOperand& operand);

/// Where each lane's bytes are. The pointers last until the next call or push on a stack.
Pointers locate_for_reading(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes);

/// `values` has `access.size` bytes for each of the 32 lanes.
void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const std::uint8_t* values);

/// For an atomic change, which the caller makes in place. If the value then differs, it calls note_change.
Pointers locate_for_updating(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes);

void note_change(Warp& warp, const Access& access, std::uint64_t address);

// The same for one lane.
const std::uint8_t* read_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address);
void write_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address, const void* value);

/// Faults unless the address is a multiple of `alignment`, for accesses that need more than their size.
void require_alignment(Warp& warp, unsigned lane, std::uint64_t address, std::uint64_t alignment);

/// The space that a generic address is in. Constant memory and parameters count as global.
Space space_of(std::uint64_t address);

}  // namespace cubin::emulator
