/* Uses the C API as an application does, against tests/fake_driver. Each release keeps a copy, and its object. */
#include <cubin/launcher.h>
#include <stdio.h>

#include "kernels.h"

int main(void) {
  cubin_device_info gpu;
  cubin_module* module = NULL;
  cubin_kernel* kernel = NULL;
  cubin_kernel_attributes attributes;
  const cubin_launch_config config = {
      .grid = {2, 3, 1}, .block = {256, 1, 1}, .shared_bytes = 100000, .cooperative = 1};
  const float* const pointer = NULL;
  const int count = 7;
  const cubin_argument arguments[] = {CUBIN_ARGUMENT(pointer), CUBIN_ARGUMENT(count)};
  if (cubin_device_set_current(1) || cubin_device_get_info(1, &gpu) ||
      cubin_module_load(kernels, kernels_size, &module) || cubin_module_find_kernel(module, "k", &kernel) ||
      cubin_kernel_launch(kernel, &config, arguments, 2) || cubin_kernel_get_attributes(kernel, &attributes)) {
    puts(cubin_last_error());
    return 1;
  }
  printf("%s, %s, %u multiprocessors\n", gpu.name, gpu.architecture, gpu.multiprocessors);
  printf("%s: %u threads\n", cubin_kernel_symbol(kernel), attributes.max_block_threads);
  puts(cubin_kernel_launch(kernel, &config, arguments, 1) == CUBIN_INVALID ? "refused" : cubin_last_error());
  cubin_kernel_destroy(kernel);
  cubin_module_destroy(module);
  return 0;
}
