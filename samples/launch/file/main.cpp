// usage: sample_file file_kernels.ptx
// The kernel is read when the program runs, from a cubin, a fatbin or PTX.
#include <cubin/launcher.hpp>

#include "../sample.hpp"

int main(int argc, char** argv) {
  const char* const path = argc > 1 ? argv[1] : "file_kernels.ptx";
  return run_sample([&](const GpuArray& x) {
    const cubin::Kernel kernel = cubin::Module::from_file(path).kernel("add_one");
    const unsigned block = kernel.best_block_size();
    kernel.launch({(x.size() + block - 1) / block, block}, x.data(), x.data(), x.size());
    check(cudaDeviceSynchronize());  // Before the code is unloaded.
  });
}
