// A scan in one pass, with decoupled look-back. Blocks have 64 threads, and take their tiles in the order they start.
#include "ptx.cuh"

enum Status { kNothing, kAggregate, kPrefix };

extern "C" __global__ void look_back_scan(const int* values, int* sums, int* next_tile, int* statuses, int* aggregates,
                                          int* prefixes, int count) {
  __shared__ int ticket, first_warp, before_tile;
  if (threadIdx.x == 0) ticket = atomicAdd(next_tile, 1);
  __syncthreads();
  const int tile = ticket, index = tile * 64 + threadIdx.x;
  int sum = index < count ? values[index] : 0;
  for (int distance = 1; distance < 32; distance *= 2) {
    const int earlier = __shfl_up_sync(kAllLanes, sum, distance);
    if (threadIdx.x % 32 >= distance) sum += earlier;
  }
  if (threadIdx.x == 31) first_warp = sum;
  __syncthreads();
  if (threadIdx.x >= 32) sum += first_warp;
  if (threadIdx.x == 63) {
    aggregates[tile] = sum;
    store_release(statuses + tile, kAggregate);
    int before = 0;
    for (int other = tile - 1; other >= 0; --other) {
      int status;
      while ((status = load_acquire(statuses + other)) == kNothing) continue;
      if (status == kPrefix) {
        before += prefixes[other];
        break;
      }
      before += aggregates[other];
    }
    prefixes[tile] = before + sum;
    store_release(statuses + tile, kPrefix);
    before_tile = before;
  }
  __syncthreads();
  if (index < count) sums[index] = before_tile + sum;
}
