// The kernel is in a header, so the build needs to link nothing for it. An array from bin2c is used in the same way.
#include <cubin/launcher.hpp>

#include "../sample.hpp"
#include "kernels.h"  // Defines the array.

const cubin::EmbeddedModule module(kernels);

int main() {
  return run_sample([](const GpuArray& x) { module.kernel("add_one").launch({1, 256}, x.data(), x.data(), x.size()); });
}
