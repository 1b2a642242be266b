// c = a b, where cp.async fetches the next 8 x 8 tiles while the current ones are multiplied. 8 divides k.
#include "ptx.cuh"

extern "C" __global__ void async_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tiles[2][8][8], b_tiles[2][8][8];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 8 + y, column = blockIdx.x * 8 + x;
  const auto fetch = [&](int tile) {
    if (row < m) copy_async(&a_tiles[tile % 2][y][x], a + row * k + tile * 8 + x);
    if (column < n) copy_async(&b_tiles[tile % 2][y][x], b + (tile * 8 + y) * n + column);
  };
  fetch(0);
  commit_copies();
  float sum = 0;
  for (int tile = 0; tile * 8 < k; ++tile) {
    if (tile * 8 + 8 < k) fetch(tile + 1);
    commit_copies();
    wait_for_copies<1>();
    __syncthreads();
    for (int step = 0; step < 8; ++step) sum += a_tiles[tile % 2][y][step] * b_tiles[tile % 2][step][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
