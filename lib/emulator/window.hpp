// Nearly every time that a load or a store runs, all its lanes are within the object that it accessed the last time. So
// each remembers that object, as the range of values that its address register may hold (direct_access.hpp).
#pragma once

#include "emulator/memory.hpp"
#include "emulator/program.hpp"

namespace cubin::emulator {

class Warp;

struct Window {
  // The register's lower word may be from `lowest` to `lowest + extent`. A negative extent allows none.
  std::uint32_t lowest = 0;
  std::uint32_t extent = ~0U;
  std::uint32_t upper_word = 0;
  bool has_upper_word = false;
  Space space = Space::global;
  std::uint32_t first_offset = 0;  ///< Where `lowest` leads: in the storage, or in each thread's stack.
  std::uint32_t region_index = 0;
  const Region* region = nullptr;
  Storage* storage = nullptr;  ///< Null for the stacks, which are each warp's own.
};

/// The window on the object that the lane accesses. It allows nothing if accesses to that need more than a check of
/// their bounds. Faults if the lane is in no object.
Window window_for(Warp& warp, const Step& step, unsigned lane);

}  // namespace cubin::emulator
