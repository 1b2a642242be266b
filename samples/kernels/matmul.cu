// c = a * b, where a is m x k and b is k x n. Both kernels take a TILE x TILE block.
#ifndef TILE
#define TILE 16
#endif

extern "C" __global__ void matmul_plain(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * TILE + threadIdx.y;
  const int column = blockIdx.x * TILE + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int at = 0; at < k; ++at) sum += a[row * k + at] * b[at * n + column];
  c[row * n + column] = sum;
}

extern "C" __global__ void matmul_tiled(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int at = 0; at < TILE; ++at) sum += a_tile[y][at] * b_tile[at][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
