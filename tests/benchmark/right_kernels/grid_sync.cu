// Subtracts the smallest value from all, with cooperative groups' barrier in between.
#include <cooperative_groups.h>

extern "C" __global__ void grid_sync(const int* in, int* smallest, int* out, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) atomicMin(smallest, in[index]);
  cooperative_groups::this_grid().sync();
  if (index < count) out[index] = in[index] - *smallest;
}
