#pragma once

#include <chrono>

#include "emulator/module.hpp"
#include "emulator/observer.hpp"
#include "emulator/texture.hpp"

namespace cubin::emulator {

struct Launch {
  Module& module;
  const Program& program;
  const Textures& textures;
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::uint32_t dynamic_shared = 0;
  Bytes parameters{};       ///< Laid out as the kernel's Function::parameters says.
  Extent cluster{1, 1, 1};  ///< In blocks. The grid is a multiple of it.
  bool has_explicit_cluster = false;
  bool cooperative = false;
  std::span<const ObserverFactory> observers{};
  std::uint64_t seed = 0;  ///< For the Scheduler.
  unsigned poison = 0;     ///< For the Poisoner.
  bool tracks_unset = false;
  std::uint64_t number = 0;          ///< How many launches came before. It sets %gridid and the timers' start.
  std::uint64_t grid_workspace = 0;  ///< The address of a cooperative launch's barrier. run_grid sets it.
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  [[nodiscard]] std::uint64_t cluster_count() const { return volume_of(grid) / volume_of(cluster); }

  /// What a GPU allocates for a block's static and dynamic shared memory, without the bytes that the system reserves.
  [[nodiscard]] std::uint64_t total_shared() const;
};

/// Runs all blocks, on all cores, with the same outcome on every run. The kernel's printf goes to standard output.
/// A bug in the kernel is thrown, as a Violation or as an Error of kind `fault`.
void run_grid(Launch launch);

}  // namespace cubin::emulator
