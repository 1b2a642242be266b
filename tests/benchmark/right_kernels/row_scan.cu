// A block of four warps scans a row, tile after tile.
#include "ptx.cuh"

extern "C" __global__ void row_scan(const int* values, int* sums, int columns) {
  __shared__ int of_warp[4];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int carry = 0;
  for (int first = 0; first < columns; first += 128) {
    const int column = first + threadIdx.x;
    int sum = column < columns ? values[blockIdx.x * columns + column] : 0;
    for (int distance = 1; distance < 32; distance *= 2) {
      const int earlier = __shfl_up_sync(kAllLanes, sum, distance);
      if (lane >= distance) sum += earlier;
    }
    if (lane == 31) of_warp[warp] = sum;
    __syncthreads();
    sum += carry;
    for (int other = 0; other < 4; ++other) {
      const int part = of_warp[other];
      if (other < warp) sum += part;
      carry += part;
    }
    if (column < columns) sums[blockIdx.x * columns + column] = sum;
    __syncthreads();
  }
}
