#include "device/properties.hpp"

#include "container/known_gpus.hpp"
#include "emulator/address_map.hpp"
#include "support/bytes.hpp"
#include "support/format.hpp"

namespace cubin::device {
namespace {

using emulator::kMultiprocessors;

Properties amd_properties(const container::Architecture& architecture) {
  return {.kind = "hip",
          .id = architecture.text(),
          .name = architecture.text(),
          .architecture = architecture,
          .multiprocessors = kMultiprocessors,
          .max_shared_bytes = std::uint64_t{limits_of(architecture).shared_kibibytes} * 1024,
          .has_textures = false,
          .runs_cuda_source = false,
          .max_block = {1024, 1024, 1024},
          .max_grid = {0x7fffffff, 65536, 65536},
          .max_threads_along_axis = 0xffffffff};
}

}  // namespace

Properties architecture_properties(const container::Architecture& architecture) {
  if (architecture.is_amd()) return amd_properties(architecture);
  const unsigned sm = architecture.sm;
  const std::string name = formatted("sm_{}", sm);
  const container::GpuLimits limits = limits_of(architecture);
  return {.kind = "cuda",
          .id = name,
          .name = name,
          .architecture = {sm},
          .multiprocessors = kMultiprocessors,
          .max_shared_bytes = std::uint64_t{limits.shared_kibibytes} * 1024,
          .has_clusters = sm >= 90,
          .has_tensor_maps = sm >= 90,
          .max_block_registers = limits.block_registers};
}

// Each quarter of a multiprocessor has its own registers, and the hardware counts as many warps for each as the fullest
// quarter gets. A warp's registers are handed out eight a thread at a time.
std::uint64_t registers_for_block(std::uint64_t threads, std::uint32_t thread_registers) {
  constexpr std::uint64_t kThreadsInFourWarps = 128;
  return align_up(threads, kThreadsInFourWarps) * align_up(thread_registers, 8);
}

Properties reference_properties() {
  Properties properties = architecture_properties({90});
  properties.name = formatted("an sm_90 with {} multiprocessors", kMultiprocessors);
  properties.max_resident_threads = kMultiprocessors * emulator::kThreadsOnMultiprocessor;
  properties.max_resident_blocks = kMultiprocessors * emulator::kBlocksOnMultiprocessor;
  return properties;
}

}  // namespace cubin::device
