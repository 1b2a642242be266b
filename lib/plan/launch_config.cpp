#include "plan/launch_config.hpp"

#include <limits>

namespace cubin::plan {
namespace {

using Sizes = LaunchRequest::Sizes;

Sizes evaluate(const spec::Extent& extent, std::string_view what, Scope& scope) {
  Sizes sizes{1, 1, 1};
  for (std::size_t axis = 0; axis < extent.value.size(); ++axis)
    sizes.at(axis) = scope.count(extent.value[axis], what, 1);
  return sizes;
}

Sizes widened(const image::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

Dim3 narrowed(const Sizes& sizes) {
  return {static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1]), static_cast<unsigned>(sizes[2])};
}

/// Saturates instead of overflowing.
std::uint64_t volume(const Sizes& sizes) {
  std::uint64_t product = 1;
  for (const std::uint64_t size : sizes) {
    if (__builtin_mul_overflow(product, size, &product)) return std::numeric_limits<std::uint64_t>::max();
  }
  return product;
}

std::string show(const Sizes& sizes) { return formatted("[{}]", joined(sizes, ", ")); }

const Location& place_of_block(const spec::Launch& launch) { return launch.block ? launch.block->where : launch.where; }

/// Fills in the launch from Triton's metadata, and refuses values that contradict it.
void apply_triton(const spec::TritonLaunch& triton, const spec::Launch& launch, LaunchRequest& request) {
  const Sizes block{triton.block_threads, 1, 1};
  if (launch.block && request.block != block)
    refuse_at(launch.block->where, "by {}, the block is {}; leave it out", triton.path, show(block));
  if (launch.cluster && request.cluster != triton.cluster)
    refuse_at(launch.cluster->where, "by {}, the cluster is {}; leave it out", triton.path, show(triton.cluster));
  if (launch.shared && request.shared_bytes < triton.shared_bytes)
    refuse_at(launch.shared->where(), "by {}, the kernel needs {} bytes of shared memory; leave it out", triton.path,
              triton.shared_bytes);
  request.block = block;
  request.shared_bytes = std::max(request.shared_bytes, triton.shared_bytes);
  if (volume(triton.cluster) != 1) request.cluster = triton.cluster;
  if (!launch.cooperative) request.cooperative = triton.cooperative;
  if (!launch.dependent) request.dependent = triton.dependent;
}

void check_block(const LaunchRequest& request, const spec::Launch& launch, const image::LaunchConstraints& constraints,
                 const std::string& label) {
  if (constraints.required_block && request.block != widened(*constraints.required_block)) {
    refuse_at(place_of_block(launch), "{} was compiled for a block of exactly {}, but this one is {}", label,
              show(widened(*constraints.required_block)), show(request.block));
  }
  if (constraints.max_block && volume(request.block) > volume(widened(*constraints.max_block))) {
    refuse_at(place_of_block(launch), "the launch bounds of {} allow {} a block, but this one has {}", label,
              counted(volume(widened(*constraints.max_block)), "thread"), volume(request.block));
  }
}

void check_cluster(const LaunchRequest& request, const spec::Launch& launch,
                   const image::LaunchConstraints& constraints, const std::string& label) {
  if (!request.cluster) {
    if (constraints.needs_cluster)
      refuse_at(launch.where, "{} was compiled to run in clusters; add \"cluster\" to the launch", label);
    return;
  }
  const Sizes& cluster = *request.cluster;
  const Location& where = launch.cluster ? launch.cluster->where : launch.grid.where;
  if (constraints.required_cluster && cluster != widened(*constraints.required_cluster)) {
    refuse_at(where, "{} was compiled for a cluster of exactly {}, but this one is {}", label,
              show(widened(*constraints.required_cluster)), show(cluster));
  }
  if (constraints.max_cluster_blocks && volume(cluster) > *constraints.max_cluster_blocks) {
    refuse_at(where, "the launch bounds of {} allow {} a cluster, but this one has {}", label,
              counted(*constraints.max_cluster_blocks, "block"), volume(cluster));
  }
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    if (cluster[axis] != 0 && request.grid[axis] % cluster[axis] == 0) continue;
    refuse_at(where, "the grid counts blocks, so it must be a multiple of the cluster, but {} is not one of {}",
              show(request.grid), show(cluster));
  }
}

void check_axes(const Sizes& sizes, const image::Extent& limits, const Location& where, std::string_view what,
                const device::Properties& device) {
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] <= limits[axis]) continue;
    unsupported_at(where, "the {} {} is too large: {} allows {}", what, show(sizes), device.name,
                   show(widened(limits)));
  }
}

void check_block_resources(const LaunchRequest& request, const spec::Launch& launch, const image::Kernel& kernel,
                           const std::string& label, const device::Properties& device) {
  const std::uint64_t threads = volume(request.block);
  if (threads > device.max_block_threads) {
    unsupported_at(place_of_block(launch), "the block has {} threads, but {} allows {}", threads, device.name,
                   device.max_block_threads);
  }
  const std::uint64_t registers = device::registers_for_block(threads, kernel.registers.value_or(0));
  if (!kernel.constraints.fits_any_block && registers > device.max_block_registers) {
    unsupported_at(place_of_block(launch),
                   "{} uses {} registers a thread, so {} threads need more than the {} that {} has for a block\n"
                   "the hardware rounds up to 4 warps and to 8 registers a thread, which makes {}",
                   label, *kernel.registers, threads, device.max_block_registers, device.name, registers);
  }
  if (kernel.static_shared > device.max_shared_bytes ||
      request.shared_bytes > device.max_shared_bytes - kernel.static_shared) {
    unsupported_at(launch.shared ? launch.shared->where() : launch.where,
                   "{} needs {} dynamic and {} static bytes of shared memory, but {} allows {} a block", label,
                   request.shared_bytes, kernel.static_shared, device.name, device.max_shared_bytes);
  }
}

/// An upper bound. Registers and shared memory may lower it, and then the driver refuses the launch.
void check_residency(const LaunchRequest& request, const spec::Launch& launch, const device::Properties& device) {
  if (request.cooperative && !device.has_cooperative_launch)
    unsupported_at(launch.where, "{} has no cooperative launches, or its driver is too old for them", device.name);
  if (!request.cooperative || !device.max_resident_threads || !device.max_resident_blocks) return;
  const std::uint64_t limit =
      std::min(*device.max_resident_blocks, *device.max_resident_threads / align_up(volume(request.block), 32));
  if (volume(request.grid) > limit) {
    unsupported_at(
        launch.grid.where,
        "a cooperative launch needs all its {} blocks resident at once, but {} holds at most {} of this size",
        volume(request.grid), device.name, limit);
  }
}

}  // namespace

LaunchRequest request_launch(const spec::Launch& launch, const image::Kernel& kernel, const std::string& label,
                             const std::optional<spec::TritonLaunch>& triton, Scope& scope) {
  LaunchRequest request;
  request.grid = evaluate(launch.grid, "grid", scope);
  if (launch.block) request.block = evaluate(*launch.block, "block", scope);
  if (kernel.constraints.required_cluster) request.cluster = widened(*kernel.constraints.required_cluster);
  if (launch.cluster) request.cluster = evaluate(*launch.cluster, "cluster", scope);
  if (launch.shared) request.shared_bytes = scope.count(*launch.shared, "shared");
  request.cooperative = launch.cooperative && scope.boolean(*launch.cooperative);
  request.dependent = launch.dependent && scope.boolean(*launch.dependent);
  if (launch.priority) {
    using Limits = std::numeric_limits<int>;
    request.priority =
        static_cast<int>(scope.integer(*launch.priority, "priority", Limits::min(), Limits::max()).wrapped());
  }
  if (triton) apply_triton(*triton, launch, request);
  check_block(request, launch, kernel.constraints, label);
  check_cluster(request, launch, kernel.constraints, label);
  return request;
}

LaunchConfig fit_launch(const LaunchRequest& request, const spec::Launch& launch, const image::Kernel& kernel,
                        const std::string& label, const device::Properties& device) {
  check_block_resources(request, launch, kernel, label, device);
  check_axes(request.block, device.max_block, place_of_block(launch), "block", device);
  check_axes(request.grid, device.max_grid, launch.grid.where, "grid", device);
  for (std::size_t axis = 0; device.max_threads_along_axis && axis < request.grid.size(); ++axis) {
    if (request.grid[axis] * request.block[axis] <= *device.max_threads_along_axis) continue;
    unsupported_at(launch.grid.where, "the grid has {} threads along one axis, but {} allows {}",
                   request.grid[axis] * request.block[axis], device.name, *device.max_threads_along_axis);
  }
  check_residency(request, launch, device);

  LaunchConfig config{narrowed(request.grid), narrowed(request.block), static_cast<unsigned>(request.shared_bytes)};
  config.cooperative = request.cooperative;
  config.dependent = request.dependent;
  if (request.dependent && device.architecture.sm < 90)
    unsupported_at(launch.where, "{} has no dependent launches; they need an NVIDIA GPU of sm_90 or later",
                   device.name);
  config.priority = request.priority;
  if (!request.cluster) return config;

  constexpr std::uint64_t kMaxClusterBlocks = 16;
  if (!device.has_clusters) {
    unsupported_at(launch.where, "{} has no clusters; they need an NVIDIA GPU of sm_90 or later", device.name);
  }
  if (volume(*request.cluster) > kMaxClusterBlocks) {
    unsupported_at(launch.where, "the cluster has {} blocks, but {} allows at most {}", volume(*request.cluster),
                   device.name, kMaxClusterBlocks);
  }
  const Dim3 cluster = narrowed(*request.cluster);
  if (kernel.constraints.grid_counts_clusters) {
    config.grid = {config.grid.x / cluster.x, config.grid.y / cluster.y, config.grid.z / cluster.z};
  } else {
    config.cluster = cluster;
  }
  return config;
}

}  // namespace cubin::plan
