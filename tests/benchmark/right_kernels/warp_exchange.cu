// Each of two warps reverses the 32-value pieces of a row, through shared memory of its own.
extern "C" __global__ void warp_exchange(const int* in, int* out, int rows, int columns) {
  __shared__ int pieces[2][32];
  const int lane = threadIdx.x, row = blockIdx.x * 2 + threadIdx.y;
  if (row >= rows) return;
#pragma unroll 1
  for (int first = 0; first < columns; first += 32) {
    pieces[threadIdx.y][lane] = in[row * columns + first + lane];
    __syncwarp();
    out[row * columns + first + lane] = pieces[threadIdx.y][31 - lane];
    __syncwarp();
  }
}
