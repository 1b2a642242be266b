// Takes out of a draft the data that its launch does not use, and finds the outputs that it rewrote with equal values.
//
// Allocators hand out parts of large blocks, outputs hold what was there before, and structs have stale pointers. All
// of that is unrelated data, which a capture should not give away. Each edit is kept only if the draft still passes.
#pragma once

#include "capture/replayer.hpp"

namespace cubin::capture {

/// The draft must pass, and be raw.
Draft reduce(Draft draft, Replayer& replayer);

}  // namespace cubin::capture
