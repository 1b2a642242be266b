// The layout of the emulated address space. No address depends on the host, so all are the same on every run.
//
// A local, parameter or constant address fits 32 bits, and is the same in its own state space as in the generic one.
// Shared addresses are small offsets, as on a GPU; adding kSharedWindow makes one generic.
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

/// Texture handles count up from here, so that no small integer or pointer is mistaken for one.
inline constexpr std::uint64_t kFirstTextureHandle = 0x6000'0000;

inline constexpr std::uint64_t kSharedWindow = 0x7e00'0000'0000;
inline constexpr std::uint64_t kSharedWindowSize = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kGlobalBase = 0x7f00'0000'0000;

/// PTX's state spaces. Constant memory and the kernel's parameters are accessed as generic.
enum class Space : std::uint8_t { generic, global, shared, local };

/// The space that a generic address is in. Constant memory and parameters count as global.
constexpr Space space_of(std::uint64_t address) {
  if (address - kSharedWindow < kSharedWindowSize) return Space::shared;
  return address - kLocalBase < kLowWindowSize ? Space::local : Space::global;
}

// Shared addresses. sm_90 reserves the bytes below the dynamic memory for cooperative groups.
inline constexpr std::uint32_t kDynamicSharedBase = 0x400;
inline constexpr std::uint32_t kStaticSharedBase = 0x4'0000;

/// wgmma's descriptors reach only the shared addresses below this.
inline constexpr std::uint32_t kDescribedSharedEnd = 0x4'0000;

/// As on a GPU, the top byte of a shared address is the rank of a block in its cluster, and the address of a block's
/// own variable has its own rank there.
inline constexpr std::uint32_t kBlockWindowSize = 1 << 24;

constexpr std::uint32_t rank_in(std::uint32_t shared_address) { return shared_address / kBlockWindowSize; }
constexpr std::uint32_t with_rank(std::uint32_t shared_address, std::uint32_t rank) {
  return shared_address % kBlockWindowSize + rank * kBlockWindowSize;
}

/// An access this close to a buffer or a variable is reported as its overrun. They lie at least twice as far apart.
inline constexpr std::uint64_t kOverrunRange = 4096;

// The limits of the emulated sm_90.
inline constexpr unsigned kMultiprocessors = 4;
inline constexpr unsigned kThreadsOnMultiprocessor = 2048;
inline constexpr unsigned kBlocksOnMultiprocessor = 32;

}  // namespace cubin::emulator
