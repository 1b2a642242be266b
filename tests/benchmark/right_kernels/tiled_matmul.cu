// c = a b, through 8 x 8 tiles of shared memory.
extern "C" __global__ void tiled_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[8][8], b_tile[8][8];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 8 + y, column = blockIdx.x * 8 + x;
  float sum = 0;
  for (int first = 0; first < k; first += 8) {
    a_tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0;
    b_tile[y][x] = first + y < k && column < n ? b[(first + y) * n + column] : 0;
    __syncthreads();
    for (int step = 0; step < 8; ++step) sum += a_tile[y][step] * b_tile[step][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
