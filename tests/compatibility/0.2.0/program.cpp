// Uses the launcher as an application does, against tests/fake_driver. Each release keeps a copy, and its object.
#include <cstdio>
#include <cubin/launcher.hpp>

#include "in_header.h"
#include "kernels.h"

const cubin::EmbeddedModule module(kernels, kernels_end);

int main() {
  std::printf("%d and %d bytes\n", static_cast<int>(kernels_size), static_cast<int>(in_header_end - in_header));
  const cubin::DeviceGuard guard(1);
  const cubin::DeviceInfo gpu = cubin::device_info();
  std::printf("%s, %s, %u multiprocessors\n", gpu.name.c_str(), gpu.architecture().c_str(), gpu.multiprocessors);

  const cubin::Kernel kernel = module.kernel("k");
  cubin::LaunchConfig config{{2, 3}, 256, 100'000};
  config.cooperative = true;
  kernel.launch(config, static_cast<float*>(nullptr), 7);
  std::printf("%s: %u threads, %u blocks\n", kernel.name().c_str(), kernel.attributes().max_block_threads,
              kernel.occupancy(config).blocks);
  try {
    kernel.launch(config, 1, 2, 3);
  } catch (const cubin::Error& error) {
    std::puts(error.kind() == cubin::ErrorKind::invalid ? "refused" : error.what());
  }
}
