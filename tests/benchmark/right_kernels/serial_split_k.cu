// y = x a. Each block takes 8 of the k products, and adds them when the block before it has.
#include "ptx.cuh"

extern "C" __global__ void serial_split_k(const float* x, const float* a, float* y, int* turn, int n, int k) {
  const int column = threadIdx.x;
  float sum = 0;
  for (int step = 0; step < 8; ++step) {
    const int row = blockIdx.x * 8 + step;
    if (row < k && column < n) sum += x[row] * a[row * n + column];
  }
  if (column == 0) {
    while (load_acquire(turn) != blockIdx.x) continue;
  }
  __syncthreads();
  if (column < n) y[column] = blockIdx.x == 0 ? sum : y[column] + sum;
  __syncthreads();
  if (column == 0) store_release(turn, blockIdx.x + 1);
}
