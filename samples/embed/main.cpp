// Launches a kernel that `cubin-tool embed` put into this program. samples/demo.sh has the commands that build it.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

#include "add_one.h"  // Written by --declarations.
#include "cubin/launcher.hpp"

namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

std::vector<float> add_one(std::vector<float> values) {
  const cubin::Module module(add_one_fatbin, add_one_fatbin_size);

  const std::size_t bytes = values.size() * sizeof(float);
  void* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, bytes));
  check(cudaMemcpy(on_gpu, values.data(), bytes, cudaMemcpyHostToDevice));
  module.kernel("add_one").launch({1, 256}, on_gpu, on_gpu, static_cast<long long>(values.size()));
  check(cudaMemcpy(values.data(), on_gpu, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(on_gpu));
  return values;
}

}  // namespace

int main() {
  std::printf("This program holds %llu bytes of GPU code.\n", static_cast<unsigned long long>(add_one_fatbin_size));
  try {
    const std::vector<float> result = add_one({1, 2, 3});
    std::printf("add_one(1, 2, 3) = %g, %g, %g\n", result[0], result[1], result[2]);
    return 0;
  } catch (const cubin::Error& error) {
    std::printf("It cannot be launched: %s\n", error.what());
    return error.kind() == cubin::ErrorKind::unsupported ? 3 : 1;
  } catch (const std::exception& error) {
    std::printf("CUDA failed: %s\n", error.what());
    return 1;
  }
}
