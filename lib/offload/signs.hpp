// All that comes back from a pass over a buffer: each bit says that something is true of at least one element.
#pragma once

namespace cubin::offload {

inline constexpr unsigned kDoubt = 1;  ///< It is wrong, or only the host can tell.

// How a zero, and the element's initial value, stand to the expected one.
inline constexpr unsigned kZerosFail = 2;
inline constexpr unsigned kZerosDiffer = 4;
inline constexpr unsigned kInitialFails = 8;
inline constexpr unsigned kInitialDiffers = 16;

inline constexpr unsigned kCompared = 32;
inline constexpr unsigned kLeftOut = 64;  ///< By a `where`.

}  // namespace cubin::offload
