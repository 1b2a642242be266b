// Checks of how threads use memory together are observers. The emulator tells them what a block does, a warp at a
// time, and knows none of them. An observer reports a finding by throwing a Violation, which ends the launch.
//
// To add a check, derive from Observer, and add a factory for it to each launch in device/cpu/cpu_monitor.cpp.
#pragma once

#include <functional>
#include <memory>

#include "emulator/memory.hpp"
#include "emulator/program.hpp"
#include "emulator/transaction.hpp"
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
  [[nodiscard]] const SharedVariable& shared_variable_near(std::uint32_t address) const {
    for (const SharedVariable& variable : shared_variables) {
      if (variable.holds(address, 1)) return variable;
    }
    return closest_shared_variable(address);
  }
  [[nodiscard]] const SharedVariable& closest_shared_variable(std::uint32_t address) const;

  /// "block [0, 0, 0], thread [5, 0, 0]"
  [[nodiscard]] std::string thread_name(std::uint32_t thread) const { return thread_name(index, thread); }
  [[nodiscard]] std::string thread_name(std::uint64_t block, std::uint32_t thread) const;

  /// "kernel.cu:12 (ld.global.f32, line 80 of the PTX)"
  [[nodiscard]] std::string location_of(std::uint32_t step) const;
};

/// A symbol's name in the source, without the function that declares it.
std::string variable_name(const std::string& symbol);

/// "the shared variable tile"
std::string name_of(const SharedVariable& variable);
std::string name_of(const Region& region);

/// Who caused an event: some lanes of one warp, at one step.
struct Actor {
  std::uint32_t first_thread = 0;  ///< The index of lane 0 in the block.
  Mask lanes = 0;
  std::uint32_t step = 0;
};

enum class AccessKind : std::uint8_t { read, write, atomic };

/// "wrote 4 bytes"
std::string describe_access(AccessKind kind, unsigned size);

/// An asynchronous copy. Its accesses are announced when it is issued, and may happen at any time until it is complete.
struct AsyncCopy {
  std::uint32_t number = 0;                 ///< A block numbers its copies from 1.
  std::optional<std::uint32_t> mbarrier{};  ///< The shared address at which a bulk copy completes.
};

/// Loads, stores or atomics that are about to happen, in one shared variable or one region. They are aligned and within
/// bounds. Reads of a region that is read-only are not announced.
struct AccessEvent : Actor {
  AccessKind kind;
  const Access& access;
  const Region* region;  ///< Null for shared memory.
  std::uint64_t base;    ///< In the region. The offsets count from here, or from the start of the block's storage.
  const VectorRegister& offsets;
  const std::uint8_t* memory;  ///< The bytes at the base.
  const std::uint8_t* values;  ///< What a write stores: `access.size` bytes for each of the 32 lanes. Otherwise null.
  const AsyncCopy* copy;
};

enum class MbarrierEvent : std::uint8_t {
  initialize,
  arrive,
  complete,  ///< Its phase has all its arrivals and bytes.
  pass,      ///< The lanes have seen that a phase is complete.
};

/// A bit for each warp of a block.
using WarpMask = std::uint32_t;

/// Watches one block from start to end, on one host thread. A block that ran on stale memory starts again with new
/// observers, and what the old ones threw is dropped (transaction.hpp).
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_access(const AccessEvent& /*event*/) {}

  /// The kernel has returned these bytes to the heap.
  virtual void on_free(const Region& /*heap*/, const Span& /*span*/) {}

  /// The lanes have waited for each other. That orders their accesses in __syncwarp, but not in a shuffle or a vote.
  virtual void on_converge(const Actor& /*actor*/, bool /*orders_accesses*/) {}

  /// The warp has arrived at a barrier of the block, and does not wait there.
  virtual void on_barrier_arrival(const Actor& /*actor*/, unsigned /*barrier*/) {}

  /// The barrier is complete. `warps` have waited at it, or have exited in place of arriving.
  virtual void on_barrier(unsigned /*barrier*/, WarpMask /*warps*/) {}

  virtual void on_fence(const Actor& /*actor*/, const Access& /*ordering*/) {}
  virtual void on_mbarrier(MbarrierEvent /*event*/, const Actor& /*actor*/, std::uint32_t /*address*/,
                           const Access& /*ordering*/) {}

  /// The lanes' copies up to `last.number` are complete: for the lanes themselves or, if `last` has an mbarrier, for
  /// whoever waits for its phase. `is_bulk` tells which copies: bulk ones with that mbarrier, or the others.
  virtual void on_copies_complete(const Actor& /*actor*/, const AsyncCopy& /*last*/, bool /*is_bulk*/) {}

  /// All of the block's threads have exited.
  virtual void on_end() {}
};

/// Called as each block starts, from any host thread. What observers of different blocks share, they must use only
/// through Transaction::defer, or while the transaction is not speculating.
using ObserverFactory = std::function<std::unique_ptr<Observer>(const BlockInfo&, Transaction&)>;

}  // namespace cubin::emulator
