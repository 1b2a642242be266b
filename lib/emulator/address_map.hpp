// Where things lie in the emulated address space. No address depends on the host, so all are the same on every run.
//
// Local, parameter and constant addresses are the same in their own space as in the generic one, and fit 32 bits.
// Shared addresses are small offsets, as on a GPU, and have a window in the generic space.
#pragma once

#include <cstdint>

namespace cubin::emulator {

inline constexpr std::uint64_t kFunctionBase = 0x1000'0000;
inline constexpr std::uint64_t kFunctionSpacing = 16;
inline constexpr std::uint64_t kLocalBase = 0x2000'0000;
inline constexpr std::uint64_t kParameterBase = 0x3000'0000;
inline constexpr std::uint64_t kConstantBase = 0x4000'0000;
inline constexpr std::uint64_t kLowWindowSize = 0x1000'0000;  ///< Of each of the four above.

constexpr bool is_function_address(std::uint64_t address) { return address - kFunctionBase < kLowWindowSize; }

/// Handles count up from here, so that no small integer or pointer passes for one.
inline constexpr std::uint64_t kFirstTextureHandle = 0x6000'0000;

inline constexpr std::uint64_t kSharedWindow = 0x7e00'0000'0000;
inline constexpr std::uint64_t kSharedWindowSize = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kGlobalBase = 0x7f00'0000'0000;

// Within the shared space. Below the dynamic memory are the bytes that sm_90 reserves for cooperative groups.
inline constexpr std::uint32_t kDynamicSharedBase = 0x400;
inline constexpr std::uint32_t kStaticSharedBase = 0x4'0000;

/// An access this close to a buffer or a variable is an overrun of it. At least twice as much is left between them.
inline constexpr std::uint64_t kOverrunReach = 4096;

/// Of the sm_90 that the emulator presents itself as.
inline constexpr unsigned kMultiprocessors = 4;
inline constexpr unsigned kThreadsOnMultiprocessor = 2048;
inline constexpr unsigned kBlocksOnMultiprocessor = 32;

}  // namespace cubin::emulator
