// Finds data races in one block's shared memory.
//
// Two accesses to a byte race if different threads make them, at least one writes, at least one is weak (neither atomic
// nor volatile), and neither happens before the other. "Happens before" is tracked with vector clocks. Each thread has
// a counter, its time, with which its accesses are stamped. It also has a vector clock: for every other thread, the
// latest time whose accesses happen before what this thread does next. So one comparison tells whether an earlier
// access is ordered.
//
// Clocks travel in two moves. To release, threads merge their clocks and times into a clock that belongs to a barrier
// or a flag, and advance their times. To acquire, a thread merges that clock into its own.
//
//   - Lanes that converge release and acquire at once.
//   - A warp releases when it arrives at a barrier, and acquires when it leaves. Threads that exit release to all later
//     barriers, since those do not wait for them.
//   - A flag is any address, shared or global, that gets a strong access. A write with release semantics releases to
//     the flag; any other strong write passes on what its thread released at its last fence. A strong read acquires.
//
// Each byte remembers its last write and only two reads, so a race can be missed when many threads read the byte, but
// none is made up. Writing the value that the last write stored is allowed, since many correct kernels do it.
#pragma once

#include "emulator/observer.hpp"

namespace cubin::emulator {

/// An ObserverFactory. Returns null for a block without shared memory.
std::unique_ptr<Observer> make_race_detector(const BlockInfo& block);

}  // namespace cubin::emulator
