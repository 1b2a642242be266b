// The block that finishes last adds up the sums of all blocks, of which there are at most 32.
#include "ptx.cuh"

extern "C" __global__ void last_block_sum(const int* values, int* sums, unsigned* finished, int* total, int count) {
  __shared__ int block_sum;
  __shared__ bool is_last;
  if (threadIdx.x == 0) block_sum = 0;
  __syncthreads();
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) atomicAdd(&block_sum, values[index]);
  __syncthreads();
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = block_sum;
    __threadfence();  // Releases this block's sum.
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();  // Acquires the other blocks' sums.
  }
  __syncthreads();
  if (!is_last || threadIdx.x >= 32) return;
  const int sum = __reduce_add_sync(kAllLanes, threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) *total = sum;
}
