// Checks beyond bounds and alignment are observers. The emulator tells them what a block does, a warp at a time, and
// knows none of them. An observer reports a finding by throwing a Violation, which ends the launch.
//
// To add a check, derive from Observer, and add a factory for it in device/cpu/cpu_device.cpp.
#pragma once

#include <functional>
#include <memory>

#include "emulator/program.hpp"
#include "image/contents.hpp"

namespace cubin::emulator {

using image::Extent;
using image::volume_of;

/// x changes fastest.
constexpr Extent coordinates_in(const Extent& extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent[0]), static_cast<std::uint32_t>(index / extent[0] % extent[1]),
          static_cast<std::uint32_t>(index / extent[0] / extent[1])};
}

inline constexpr unsigned kBarriers = 16;  ///< In each block.

/// All that an observer may know about its block, and the names that messages use.
struct BlockInfo {
  /// Lays out the program's shared variables, and the dynamic shared memory after them.
  BlockInfo(const Program& code, const Extent& grid_size, const Extent& block_size, std::uint32_t dynamic_shared);

  const Program& program;
  Extent grid;
  Extent size;
  std::uint64_t index = 0;  ///< In the grid.
  std::vector<SharedVariable> shared_variables;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] std::uint32_t thread_count() const { return static_cast<std::uint32_t>(volume_of(size)); }

  /// The variable that holds a shared address, or else the closest one.
  [[nodiscard]] const SharedVariable& shared_variable_near(std::uint32_t address) const;

  /// "block [0, 0, 0], thread [5, 0, 0]"
  [[nodiscard]] std::string thread_name(std::uint32_t thread) const;

  /// "kernel.cu:12 (ld.global.f32, line 80 of the PTX)"
  [[nodiscard]] std::string location_of(std::uint32_t step) const;
};

/// A symbol's name in the source, without the function that declares it.
std::string variable_name(const std::string& symbol);

/// "the shared variable tile"
std::string name_of(const SharedVariable& variable);

/// Who caused an event: some lanes of one warp, at one step.
struct Actor {
  std::uint32_t first_thread = 0;  ///< The index of lane 0 in the block.
  Mask lanes = 0;
  std::uint32_t step = 0;
};

enum class AccessKind : std::uint8_t { read, write, atomic };

/// "wrote 4 bytes"
std::string describe_access(AccessKind kind, unsigned size);

/// Loads, stores or atomics that are aligned and within bounds.
struct AccessEvent : Actor {
  AccessKind kind;
  Access access;
  const Addresses& addresses;
  const std::uint8_t* values;  ///< What a write stores: `access.size` bytes for each of the 32 lanes. Otherwise null.
};

enum class BarrierEvent : std::uint8_t {
  converge,  ///< The lanes have waited for each other, as in __syncwarp or a shuffle.
  arrive,    ///< The lanes have reached a barrier of the block. They need not wait there.
  complete,  ///< The barrier has all its arrivals. This event has no lanes.
  leave,     ///< Follows `complete`, for each warp that waited.
  exit,      ///< The lanes have ended, so barriers no longer wait for them.
};

/// Asynchronous copies to shared memory, one for each lane. Their reads and writes are also sent as AccessEvents.
struct AsyncEvent : Actor {
  Addresses destinations;
  PerLane<std::uint32_t> sizes;
};

/// Watches one block from start to end, on one host thread. A block that ran on stale memory starts again with new
/// observers, and what the old ones threw is dropped (transaction.hpp).
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_access(const AccessEvent& /*event*/) {}

  /// `barrier` is the barrier's number, or 0 for `converge` and `exit`.
  virtual void on_barrier(BarrierEvent /*event*/, const Actor& /*actor*/, unsigned /*barrier*/) {}
  virtual void on_fence(const Actor& /*actor*/) {}

  /// A copy is in flight from its issue to its completion. The completion event carries the issuing step, and precedes
  /// the write.
  virtual void on_async_issue(const AsyncEvent& /*event*/) {}
  virtual void on_async_completion(const AsyncEvent& /*event*/) {}
};

/// Called as each block starts, from any host thread. It may return null, and the block then runs at full speed.
using ObserverFactory = std::function<std::unique_ptr<Observer>(const BlockInfo&)>;

}  // namespace cubin::emulator
