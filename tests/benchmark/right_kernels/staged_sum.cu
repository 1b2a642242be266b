// Each thread sums a column, through three stages of cp.async that only it reads.
#include "ptx.cuh"

extern "C" __global__ void staged_sum(const float* values, float* sums, int rows, int columns) {
  __shared__ float stages[3][64];
  const int column = blockIdx.x * 64 + threadIdx.x;
  if (column >= columns) return;
  float sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows + 2; ++row) {
    if (row < rows) copy_async(&stages[row % 3][threadIdx.x], values + row * columns + column);
    commit_copies();
    wait_for_copies<2>();
    if (row >= 2) sum += stages[(row - 2) % 3][threadIdx.x];
  }
  sums[column] = sum;
}
