#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "container/architecture.hpp"

namespace cubin::device {

/// What a device is, and what a launch on it may ask for. The defaults hold for every NVIDIA GPU that CUDA 12 supports.
struct Properties {
  std::string kind;                        ///< Only for a spec's `requires`. Code tests the capabilities below.
  std::string id;                          ///< "cuda:0"
  std::string name;                        ///< "NVIDIA H100 80GB HBM3"
  std::string description{};               ///< For the top of a report. Empty if it is not a real device.
  container::Architecture architecture{};  ///< Without a suffix.
  std::uint32_t multiprocessors = 0;
  std::uint64_t max_shared_bytes = 0;  ///< For one block, with the opt-in.
  bool has_clusters = false;
  bool has_tensor_maps = false;
  bool has_textures = true;
  bool has_cooperative_launch = true;
  bool runs_only_ptx = false;
  bool checks_bounds = false;     ///< It stops a stray access itself, so buffers need no guards.
  bool has_schedules = false;     ///< It follows Conditions::schedule.
  bool runs_cuda_source = true;   ///< It runs what NVRTC compiles, as the data kernels need.
  bool outruns_host = true;       ///< Large buffers are filled and compared sooner by kernels than by the host.
  bool can_reuse_modules = true;  ///< False if loading a module also resets the device's order of threads.

  /// How many fit on the whole device at once, which bounds a cooperative grid. Empty if only an architecture is known.
  std::optional<std::uint64_t> max_resident_threads{};
  std::optional<std::uint64_t> max_resident_blocks{};

  std::uint32_t max_block_threads = 1024;
  std::uint32_t max_block_registers = 65536;
  std::array<std::uint32_t, 3> max_block{1024, 1024, 64};
  std::array<std::uint32_t, 3> max_grid{0x7fffffff, 65535, 65535};
  std::optional<std::uint64_t> max_threads_along_axis{};  ///< The grid's size times the block's.
};

/// How many of `max_block_registers` a block takes on an NVIDIA GPU.
std::uint64_t registers_for_block(std::uint64_t threads, std::uint32_t thread_registers);

/// What specs are checked against when no device and no architecture is given: the figures of the CPU device.
Properties reference_properties();

/// The limits that every GPU of an architecture has. It is given the reference's number of multiprocessors.
Properties architecture_properties(const container::Architecture& architecture);

}  // namespace cubin::device
