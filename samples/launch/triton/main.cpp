// usage: sample_triton add_one.cubin SHARED_BYTES
// The kernel was written in Triton. export_kernel.py makes the cubin, and prints both arguments.
#include <cstdlib>
#include <cubin/launcher.hpp>

#include "../sample.hpp"

constexpr int kElementsPerProgram = 1024;  // BLOCK in export_kernel.py.

int main(int argc, char** argv) {
  if (argc != 3) return std::puts("usage: sample_triton add_one.cubin SHARED_BYTES") < 0 ? 1 : 2;
  return run_sample([&](const GpuArray& x) {
    const cubin::Kernel kernel = cubin::Module::from_file(argv[1]).kernel("add_one");
    const cubin::LaunchConfig config{(x.size() + kElementsPerProgram - 1) / kElementsPerProgram,
                                     kernel.best_block_size(),  // Triton fixes it.
                                     static_cast<unsigned>(std::strtoul(argv[2], nullptr, 10))};
    // Triton 3.6 appends two pointers to scratch memory, which this kernel does not use. With a release that appends
    // fewer, the launch is refused, and says how many arguments it takes.
    kernel.launch(config, x.data(), static_cast<int>(x.size()), nullptr, nullptr);
    check(cudaDeviceSynchronize());  // Before the code is unloaded.
  });
}
