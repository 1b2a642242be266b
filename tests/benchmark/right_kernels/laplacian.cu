// The five-point stencil, with zeros beyond the edges. Of a block's 10 x 10 threads, the outer ones only load the halo.
extern "C" __global__ void laplacian(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[10][10];
  const int x = threadIdx.x, y = threadIdx.y;
  const unsigned row = blockIdx.y * 8 + y - 1, column = blockIdx.x * 8 + x - 1;
  const bool is_inside = row < rows && column < columns;
  tile[y][x] = is_inside ? in[row * columns + column] : 0;
  __syncthreads();
  if (!is_inside || x % 9 == 0 || y % 9 == 0) return;
  out[row * columns + column] = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1] - 4 * tile[y][x];
}
