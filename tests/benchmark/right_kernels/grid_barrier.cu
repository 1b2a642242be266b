// All blocks write their part, meet at a counter, and read the parts in reverse.
#include "ptx.cuh"

extern "C" __global__ void grid_barrier(const int* in, int* staged, int* out, int* arrived, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) staged[index] = in[index] + 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    add_release(arrived, 1);
    while (load_acquire(arrived) != gridDim.x) continue;
  }
  __syncthreads();
  if (index < count) out[index] = staged[count - 1 - index];
}
