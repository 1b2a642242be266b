#include "device/properties.hpp"

#include "emulator/address_map.hpp"
#include "support/format.hpp"

namespace cubin::device {
namespace {

using emulator::kMultiprocessors;

/// From the table of compute capabilities in the CUDA Programming Guide.
std::uint64_t max_shared_kibibytes(unsigned sm) {
  if (sm < 70) return 48;
  if (sm < 75) return 96;
  if (sm < 80) return 64;
  if (sm == 80 || sm == 87) return 163;
  return sm >= 90 && sm < 120 ? 227 : 99;
}

Properties amd_properties(const container::Architecture& architecture) {
  return {.kind = "hip",
          .id = architecture.text(),
          .name = architecture.text(),
          .architecture = architecture,
          .multiprocessors = kMultiprocessors,
          .max_shared_bytes = std::uint64_t{architecture.gfx.starts_with("gfx950") ? 160U : 64U} * 1024,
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
  return {.kind = "cuda",
          .id = name,
          .name = name,
          .architecture = {sm},
          .multiprocessors = kMultiprocessors,
          .max_shared_bytes = max_shared_kibibytes(sm) * 1024,
          .has_clusters = sm >= 90,
          .has_tensor_maps = sm >= 90};
}

Properties reference_properties() {
  Properties properties = architecture_properties({90});
  properties.name = formatted("an sm_90 with {} multiprocessors", kMultiprocessors);
  properties.max_resident_threads = kMultiprocessors * emulator::kThreadsOnMultiprocessor;
  properties.max_resident_blocks = kMultiprocessors * emulator::kBlocksOnMultiprocessor;
  return properties;
}

}  // namespace cubin::device
