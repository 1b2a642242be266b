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

inline constexpr unsigned kBarriers = 16;               ///< In each block.
inline constexpr unsigned kClusterBarrier = kBarriers;  ///< The number by which a warp waits at its cluster's.

/// All that an observer may know about its block, and the names that messages use.
struct BlockInfo {
  /// Lays out the program's shared variables, and the dynamic shared memory after them.
  BlockInfo(const Program& code, const Extent& grid_size, const Extent& block_size, std::uint32_t dynamic_shared,
            const Extent& cluster_size = {1, 1, 1}, std::uint32_t rank_in_cluster = 0);

  const Program& program;
  Extent grid;
  Extent size;
  Extent cluster;
  std::uint32_t cluster_blocks;
  std::uint32_t rank;
  std::uint64_t index = 0;  ///< In the grid, counting cluster by cluster and then by rank.
  std::vector<SharedVariable> shared_variables;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] std::uint32_t thread_count() const { return static_cast<std::uint32_t>(volume_of(size)); }

  /// The shared address at which this block's memory starts.
  [[nodiscard]] std::uint32_t window() const { return with_rank(0, rank); }

  /// The %ctaid of the block with that index.
  [[nodiscard]] Extent coordinates_of(std::uint64_t block) const;

  /// The variable that holds a shared address, or else the closest one. The address counts from a block's window.
  [[nodiscard]] const SharedVariable& shared_variable_near(std::uint32_t address) const {
    for (const SharedVariable& variable : shared_variables) {
      if (variable.holds(address, 1)) return variable;
    }
    return closest_shared_variable(address);
  }
  [[nodiscard]] const SharedVariable& closest_shared_variable(std::uint32_t address) const;

  /// Where a valid shared address of any block of the cluster is, in that block's storage.
  [[nodiscard]] std::uint32_t shared_offset(std::uint32_t address) const {
    const SharedVariable& variable = shared_variable_near(with_rank(address, 0));
    return variable.offset + with_rank(address, 0) - variable.address;
  }

  /// "block [0, 0, 0]"
  [[nodiscard]] std::string block_name(std::uint64_t block) const;

  /// "block [0, 0, 0], thread [5, 0, 0]"
  [[nodiscard]] std::string thread_name(std::uint32_t thread) const { return thread_name(index, thread); }
  [[nodiscard]] std::string thread_name(std::uint64_t block, std::uint32_t thread) const;

  /// "offset 8 of the shared variable tile", for an offset in the block's storage.
  [[nodiscard]] std::string shared_place(std::uint64_t offset) const;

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

/// "wrote"
std::string_view verb_of(AccessKind kind);

/// What carries out an asynchronous access, and so which wait completes it.
enum class Engine : std::uint8_t {
  cp_async,
  bulk_source,       ///< The reads of a bulk copy in a group, which wait_group.read completes.
  bulk_destination,  ///< Its writes.
  wgmma,             ///< One thread's wait completes it for the warpgroup, whose four warps must number it alike.
  mbarrier,          ///< It completes with a phase of an mbarrier.
};
inline constexpr unsigned kGroupEngines = 4;  ///< All but the last commit their work in groups.

/// An asynchronous copy, or a wgmma. Its accesses are announced when it is issued, and may happen at any time until it
/// is complete.
struct AsyncCopy {
  std::uint32_t number = 0;  ///< From 1. Each of an engine's copies has a higher one than the last.
  Engine engine = Engine::cp_async;
  std::optional<std::uint32_t> mbarrier{};  ///< The shared address at which it completes.

  /// If not 0, the copy is a large one by this lane, or by the whole warp. The "lanes" of its accesses are then up to
  /// 32 pieces of it, and have nothing to do with threads.
  Mask issuers = 0;
  std::uint32_t bytes = 0;  ///< What a bulk copy counts at its mbarrier.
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
  std::uint32_t rank = 0;  ///< Of the block whose shared memory it is.

  /// If all lanes take part, and those of each octet are known to be evenly spaced: by how many bytes.
  std::optional<std::uint8_t> row_stride{};

  [[nodiscard]] bool is_in_pieces() const { return copy != nullptr && copy->issuers != 0; }
};

enum class MbarrierEvent : std::uint8_t {
  initialize,
  arrive,
  complete,  ///< Its phase has all its arrivals and bytes.
  pass,      ///< The lanes have seen that a phase is complete.
};

/// Uses of a wgmma's registers that PTX leaves undefined, but that deserve only a warning (wgmma/registers.hpp).
enum class WgmmaLapse : std::uint8_t {
  no_fence,    ///< ptxas adds the fence itself.
  serialized,  ///< Sums are added up, or kept on the stack, before any commit. ptxas adds a wait.
  a_refilled,  ///< A is overwritten after a wait that left its wgmma in flight. Triton 3.6's own code does that.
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

  /// The warp has arrived at the cluster's barrier, or has exited in place of that, even after on_end().
  virtual void on_cluster_arrival(const Actor& /*actor*/, bool /*releases*/) {}

  /// All warps have arrived at the cluster's barrier. Only the observer of its first block is told.
  virtual void on_cluster_barrier() {}

  /// The warp has waited for the phase of the cluster's barrier that completed last.
  virtual void on_cluster_wait(const Actor& /*actor*/) {}

  virtual void on_fence(const Actor& /*actor*/, const Access& /*ordering*/) {}

  /// fence.proxy.async, or the release of tensor maps.
  virtual void on_proxy_fence(const Actor& /*actor*/, Proxy /*proxy*/) {}
  virtual void on_tensor_map_acquire(const Actor& /*actor*/, std::uint64_t /*address*/) {}

  /// The mbarrier may be another block's.
  virtual void on_mbarrier(MbarrierEvent /*event*/, const Actor& /*actor*/, std::uint32_t /*address*/,
                           const Access& /*ordering*/) {}

  /// The lanes' copies by `last.engine`, up to `last.number`, are complete: for the lanes themselves or, if `last` has
  /// an mbarrier, for whoever waits for its phase.
  virtual void on_copies_complete(const Actor& /*actor*/, const AsyncCopy& /*last*/) {}

  virtual void on_wgmma_lapse(WgmmaLapse /*lapse*/, const std::string& /*message*/) {}

  /// All of the block's threads have exited.
  virtual void on_end() {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

/// Makes an observer for each block of a cluster, by rank, given the first block. Called as the cluster starts, from
/// any host thread. What observers of different clusters share, they must use only through Transaction::defer, or while
/// the transaction is not speculating.
using ObserverFactory = std::function<Observers(const BlockInfo&, Transaction&)>;

}  // namespace cubin::emulator
