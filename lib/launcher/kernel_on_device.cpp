#include "launcher/kernel_on_device.hpp"

#include "launcher/context.hpp"
#include "launcher/kernel_state.hpp"
#include "support/error.hpp"

namespace cubin::detail {
namespace {

constexpr unsigned kPortableClusterSize = 8;
constexpr unsigned kMaxClusterSize = 16;
constexpr Dim3 kMaxGrid(0x7fffffff, 65535, 65535);
constexpr Dim3 kMaxBlock(1024, 1024, 64);

bool fits(const Dim3& sizes, const Dim3& limits) {
  return sizes.x <= limits.x && sizes.y <= limits.y && sizes.z <= limits.z;
}

bool has_zero(const Dim3& sizes) { return sizes.x == 0 || sizes.y == 0 || sizes.z == 0; }

}  // namespace

std::string text_of(const Dim3& sizes) { return formatted("[{}, {}, {}]", sizes.x, sizes.y, sizes.z); }

KernelOnDevice::KernelOnDevice(const KernelState& kernel, CUdevice device)
    : kernel_(kernel),
      device_(device_info(device)),
      has_clusters_(device_attribute(device, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0),
      has_cooperative_launch_(device_attribute(device, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0),
      allowed_shared_bytes_(attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
  attributes_.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  attributes_.local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  attributes_.static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  attributes_.max_dynamic_shared_bytes =
      device_.max_shared_bytes - std::min(device_.max_shared_bytes, attributes_.static_shared_bytes);
  attributes_.max_block_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  attributes_.required_block = kernel.hints().required_block;
  attributes_.sm = attribute(CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  if (const unsigned width = has_clusters_ ? attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) : 0; width != 0) {
    attributes_.required_cluster = Dim3(width, attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                                        attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
  }
}

unsigned KernelOnDevice::attribute(CUfunction_attribute which) const {
  int value = 0;
  kernel_.check(driver().cuKernelGetAttribute(&value, which, kernel_.handle(), device_.ordinal), "query");
  return static_cast<unsigned>(value);
}

std::optional<Dim3> KernelOnDevice::cluster_of(const LaunchConfig& config) const {
  return config.cluster ? config.cluster : attributes_.required_cluster;
}

std::optional<Refusal> KernelOnDevice::missing_feature(const LaunchConfig& config) const {
  const auto lacks = [this](std::string_view feature) {
    return Refusal{CUDA_ERROR_NOT_SUPPORTED, formatted("GPU {} ({}, {}) has no {}.", device_.ordinal, device_.name,
                                                       device_.architecture(), feature)};
  };
  if (config.cluster && !has_clusters_) return lacks("clusters");
  if (config.cooperative && !has_cooperative_launch_) return lacks("cooperative launch");
  if (config.dependent && device_.sm < 90) return lacks("dependent launch");
  return std::nullopt;
}

void KernelOnDevice::opt_in(const LaunchConfig& config) {
  const auto set = [this](CUfunction_attribute which, unsigned value, std::string_view verb) {
    kernel_.check(driver().cuKernelSetAttribute(which, static_cast<int>(value), kernel_.handle(), device_.ordinal),
                  verb);
  };
  if (config.shared_bytes > allowed_shared_bytes_) {
    if (config.shared_bytes > attributes_.max_dynamic_shared_bytes) {
      unsupported("cannot launch {}: it needs {} dynamic and {} static bytes of shared memory, but the GPU allows {}",
                  kernel_.readable_name(), config.shared_bytes, attributes_.static_shared_bytes,
                  device_.max_shared_bytes);
    }
    // Set to the maximum, so that another thread's launch can never lower the limit that this one needs.
    set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, attributes_.max_dynamic_shared_bytes,
        "raise the shared memory of");
    allowed_shared_bytes_ = attributes_.max_dynamic_shared_bytes;
  }
  if (cluster_of(config).value_or(Dim3()).volume() > kPortableClusterSize && !allows_large_clusters_) {
    set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, "allow clusters of more than 8 blocks for");
    allows_large_clusters_ = true;
  }
}

std::optional<Refusal> KernelOnDevice::prepare(const LaunchConfig& config) {
  if (std::optional<Refusal> refusal = missing_feature(config)) return refusal;
  opt_in(config);
  if (!config.cooperative || !explain_shape(config).empty()) return std::nullopt;
  const unsigned limit = occupancy(config).blocks;
  if (config.grid.volume() <= limit) return std::nullopt;
  const std::optional<Dim3> cluster = cluster_of(config);
  return Refusal{
      CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
      formatted("All {} blocks must be resident at once, but the GPU holds at most {} of these{}.",
                config.grid.volume(), limit, cluster ? formatted(" in clusters of {}", cluster->volume()) : "")};
}

Occupancy KernelOnDevice::occupancy(const LaunchConfig& config) {
  if (const std::optional<Refusal> refusal = missing_feature(config)) unsupported("{}", refusal->reason);
  if (config.shared_bytes > attributes_.max_dynamic_shared_bytes || !fits(config.block, kMaxBlock) ||
      config.block.volume() > attributes_.max_block_threads) {
    return {};
  }
  opt_in(config);
  CUfunction function = kernel_.load();
  int blocks = 0;
  kernel_.check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &blocks, function, static_cast<int>(config.block.volume()), config.shared_bytes),
                "get the occupancy of");
  Occupancy occupancy{static_cast<unsigned>(blocks), static_cast<unsigned>(blocks) * device_.multiprocessors};
  if (const std::optional<Dim3> cluster = cluster_of(config)) {
    // A cluster must lie within one group of multiprocessors, so some are left over.
    const ExtendedConfig one_cluster({*cluster, config.block, config.shared_bytes, nullptr, cluster});
    int clusters = 0;
    kernel_.check(driver().cuOccupancyMaxActiveClusters(&clusters, function, &one_cluster),
                  "get the cluster occupancy of");
    occupancy.blocks = static_cast<unsigned>(clusters) * static_cast<unsigned>(cluster->volume());
  }
  return occupancy;
}

std::string KernelOnDevice::explain_shape(const LaunchConfig& config) const {
  const auto& [grid, block] = std::pair(config.grid, config.block);
  if (has_zero(grid) || has_zero(block)) return "No size may be 0; skip the launch when there is no work.";
  if (!fits(grid, kMaxGrid)) return formatted("A grid may be at most {}.", text_of(kMaxGrid));
  if (!fits(block, kMaxBlock)) return formatted("A block may be at most {}.", text_of(kMaxBlock));
  if (const auto& required = attributes_.required_block; required && !is_same(block, *required)) {
    return formatted("It was compiled for a block of exactly {}.", text_of(*required));
  }
  if (block.volume() > attributes_.max_block_threads) {
    return formatted("A block of this kernel may have at most {} threads, with its launch bounds and {} registers.",
                     attributes_.max_block_threads, attributes_.registers);
  }
  const std::optional<Dim3> cluster = cluster_of(config);
  if (!cluster) return "";
  if (const auto& required = attributes_.required_cluster; required && !is_same(*cluster, *required)) {
    return formatted("It was compiled for a cluster of {}, not {}.", text_of(*required), text_of(*cluster));
  }
  if (has_zero(*cluster) || grid.x % cluster->x != 0 || grid.y % cluster->y != 0 || grid.z % cluster->z != 0) {
    return formatted("The grid counts blocks, so it must be a multiple of the cluster, {}.", text_of(*cluster));
  }
  return cluster->volume() > kMaxClusterSize ? formatted("A cluster may have at most {} blocks.", kMaxClusterSize) : "";
}

std::string KernelOnDevice::explain_refusal(const LaunchConfig& config) const {
  if (std::string reason = explain_shape(config); !reason.empty() || !needs_extended_launch(config)) return reason;
  std::vector<std::string> asked;
  if (config.cluster) asked.push_back("a cluster of " + text_of(*config.cluster));
  if (config.cooperative) asked.emplace_back("a cooperative launch");
  if (config.dependent) asked.emplace_back("a dependent launch");
  if (config.priority) asked.push_back(formatted("priority {}", *config.priority));
  return formatted("It asked for {}.", joined(asked, " and "));
}

}  // namespace cubin::detail
