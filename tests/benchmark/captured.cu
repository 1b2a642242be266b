// The programs of the capture benchmark: `captured launches` prints the seconds that one launch takes, and
// `captured large` launches a kernel on 2 GiB.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

__global__ void fill(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = __sinf(static_cast<float>(i * 2654435761U >> 8));
}

__global__ void add_one(const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] + 1;
}

int main(int /*count*/, char** arguments) {
  const bool is_large = std::string(arguments[1]) == "large";
  const unsigned blocks = is_large ? 1 << 20 : 1;
  float* x = nullptr;
  float* y = nullptr;
  cudaMalloc(&x, std::size_t{blocks} * 1024);
  cudaMalloc(&y, std::size_t{blocks} * 1024);
  fill<<<blocks, 256>>>(x);
  add_one<<<blocks, 256>>>(x, y);

  constexpr int kBatch = 200;  // So few that the queue never fills.
  std::vector<double> seconds(is_large ? 1 : 500);
  for (double& each : seconds) {
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < kBatch && !is_large; ++launch) add_one<<<1, 256>>>(x, y);
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kBatch;
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%g\n", seconds[seconds.size() / 2]);
  return cudaDeviceSynchronize();
}
