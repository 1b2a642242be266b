// Keeps the multiples of three, in any order. Warps reserve room in their block, and blocks in the output.
#include "ptx.cuh"

extern "C" __global__ void compaction(const int* values, int* kept, int* kept_count, int count) {
  __shared__ int in_block, block_start;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  const int index = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  const int value = index < count ? values[index] : 1;
  const unsigned keepers = __ballot_sync(kAllLanes, value % 3 == 0);
  int warp_start = 0;
  if (lane == 0) warp_start = atomicAdd(&in_block, __popc(keepers));
  warp_start = __shfl_sync(kAllLanes, warp_start, 0);
  __syncthreads();
  if (threadIdx.x == 0) block_start = atomicAdd(kept_count, in_block);
  __syncthreads();
  if (value % 3 == 0) kept[block_start + warp_start + __popc(keepers & ((1u << lane) - 1))] = value;
}
