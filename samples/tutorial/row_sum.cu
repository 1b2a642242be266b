// The kernel of docs/tutorial.md. It has two bugs, on purpose.
#include <cstdio>
#include <vector>

constexpr int kThreads = 128;

// One block for each row.
__global__ void row_sum(const float* x, float* sums, int cols) {
  __shared__ float partial[kThreads];
  const int t = threadIdx.x;
  if (t >= cols) return;

  float sum = 0;
  for (int c = t; c < cols; c += kThreads) sum += x[blockIdx.x * cols + c];
  partial[t] = sum;
  __syncthreads();

  for (int stride = kThreads / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    if (stride > 32) __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

int main() {
  const std::vector<float> ones(1024, 1);
  float* x = nullptr;
  float* sums = nullptr;
  cudaMalloc(&x, ones.size() * sizeof(float));
  cudaMalloc(&sums, sizeof(float));
  cudaMemcpy(x, ones.data(), ones.size() * sizeof(float), cudaMemcpyHostToDevice);
  row_sum<<<1, kThreads>>>(x, sums, 1024);
  float sum = 0;
  cudaMemcpy(&sum, sums, sizeof sum, cudaMemcpyDeviceToHost);
  std::printf("%g\n", sum);
}
