// One warp fills a tile, and another drains it backwards. Each arrives at the barrier where the other waits.
#include "ptx.cuh"

enum Barrier { kFull = 1, kEmpty };

extern "C" __global__ void named_barriers(const int* in, int* sums, int columns) {
  __shared__ int tile[32];
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
#pragma unroll 1
    for (int first = 0; first < columns; first += 32) {
      tile[lane] = first + lane < columns ? in[blockIdx.x * columns + first + lane] : 0;
      barrier_arrive(kFull, 64);
      barrier_sync(kEmpty, 64);
    }
  } else {
    int sum = 0;
#pragma unroll 1
    for (int first = 0; first < columns; first += 32) {
      barrier_sync(kFull, 64);
      sum += tile[31 - lane];
      barrier_arrive(kEmpty, 64);
    }
    sums[blockIdx.x * 32 + lane] = sum;
  }
}
