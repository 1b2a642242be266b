// Shuffles within warps, shared memory between them, and an atomic between blocks.
#include "ptx.cuh"

__device__ int warp_sum(int value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(kAllLanes, value, distance);
  return value;
}

extern "C" __global__ void shuffle_sum(const int* values, int* total, int count) {
  __shared__ int of_warp[32];
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = warp_sum(index < count ? values[index] : 0);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
