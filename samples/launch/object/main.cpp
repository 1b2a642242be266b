// The kernel is in an object that is linked into this program.
#include <cubin/launcher.hpp>

#include "../sample.hpp"
#include "kernels.h"  // Declares kernels and kernels_end.

const cubin::EmbeddedModule module(kernels, kernels_end);

int main() {
  return run_sample([](const GpuArray& x) { module.kernel("add_one").launch({1, 256}, x.data(), x.data(), x.size()); });
}
