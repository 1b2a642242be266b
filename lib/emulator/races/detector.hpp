// Finds data races in shared and global memory, within and between blocks, by PTX's memory model.
//
// It has two halves. Synchronization follows barriers, fences and flags, and knows for each thread which accesses
// happen before its next one (synchronization.hpp, clock.hpp). A History remembers the accesses to some memory, and
// compares each new one with them (history.hpp, access_lists.hpp). So a race is found whichever of its accesses ran
// first, and whether or not it changed a result.
//
// An asynchronous copy is an access by an agent of its own, which even its thread is ordered after only by a wait.
//
// An access to another block's shared memory must also come after that block's start and before its exit
// (remote_accesses.hpp).
//
// Each block has its own Synchronization, and each cluster the Histories of its blocks' shared memory, so those run on
// all cores. The regions' histories belong to the launch. A task that speculates defers its work on them, which keeps
// findings the same on any number of cores.
#pragma once

#include "emulator/grid.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {

/// For one launch. A race is thrown. Of those that are harmless, the first of each cause is added to `warnings`.
ObserverFactory make_race_detector(const Launch& launch, std::vector<Violation>& warnings);

}  // namespace cubin::emulator
