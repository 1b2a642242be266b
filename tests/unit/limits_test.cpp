// The limits of each architecture, held against the toolkit's occupancy calculator.
#include <cuda_occupancy.h>
#include <doctest/doctest.h>

#include "container/known_gpus.hpp"
#include "device/properties.hpp"

namespace cubin::device {
namespace {

/// Empty if this toolkit does not know the architecture.
std::optional<bool> fits_by_toolkit(const Properties& device, int threads, int registers) {
  cudaOccDeviceProp gpu;
  gpu.computeMajor = static_cast<int>(device.architecture.sm / 10);
  gpu.computeMinor = static_cast<int>(device.architecture.sm % 10);
  gpu.maxThreadsPerBlock = gpu.maxThreadsPerMultiprocessor = 1024;
  gpu.regsPerBlock = static_cast<int>(device.max_block_registers);
  gpu.regsPerMultiprocessor = 65536;
  gpu.warpSize = 32;
  gpu.sharedMemPerBlock = 48 << 10;
  gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor = device.max_shared_bytes;  // Refused if it is too much.
  gpu.numSms = 1;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError status = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, 0);
  if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE) return std::nullopt;
  REQUIRE(status == CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor > 0;
}

TEST_CASE("a block has too many registers exactly when the toolkit says so") {
  int compared = 0;
  for (unsigned sm = 50; sm < 130; ++sm) {
    const Properties device = architecture_properties({sm});
    if (!container::is_known_sm(sm) || !fits_by_toolkit(device, 1, 1).has_value()) continue;
    ++compared;
    int differences = 0;
    for (int threads = 1; threads <= 1024; threads += threads % 32 == 0 ? 1 : 31) {
      for (int registers = 1; registers <= 255; ++registers) {
        const bool fits = registers_for_block(static_cast<std::uint64_t>(threads),
                                              static_cast<std::uint32_t>(registers)) <= device.max_block_registers;
        differences += fits_by_toolkit(device, threads, registers) != fits ? 1 : 0;
      }
    }
    CHECK_MESSAGE(differences == 0, device.name);
  }
  CHECK(compared >= 14);
}

TEST_CASE("AMD processors and generic targets have their shared memory") {
  const auto kibibytes = [](const char* target) {
    return architecture_properties(container::Architecture::parse_amd(target).value()).max_shared_bytes / 1024;
  };
  CHECK(kibibytes("gfx942") == 64);
  CHECK(kibibytes("gfx950:xnack-") == 160);
  CHECK(kibibytes("gfx9-4-generic") == 64);
  CHECK(kibibytes("gfx1250") == 320);
  CHECK(kibibytes("gfx1250-strict") == 320);
  CHECK(kibibytes("gfx12-5-generic") == 320);
  CHECK(kibibytes("gfx1310") == 192);
}

}  // namespace
}  // namespace cubin::device
