// y += x a. Each row of blocks takes 8 of the k products.
extern "C" __global__ void split_k(const float* x, const float* a, float* y, int n, int k) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= n) return;
  float sum = 0;
  for (int step = 0; step < 8; ++step) {
    const int row = blockIdx.y * 8 + step;
    if (row < k) sum += x[row] * a[row * n + column];
  }
  atomicAdd(y + column, sum);
}
