// A block of four warps takes a row of at most 128 values. Both reductions use the same shared memory.
#include "ptx.cuh"

extern "C" __global__ void softmax(const float* in, float* out, int columns) {
  __shared__ float of_warp[4];
  const int column = threadIdx.x, index = blockIdx.x * columns + column;
  const float value = column < columns ? in[index] : -INFINITY;
  float largest = value;
  for (int mask = 16; mask > 0; mask /= 2) largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, mask));
  if (column % 32 == 0) of_warp[column / 32] = largest;
  __syncthreads();
  const float power = expf(value - fmaxf(fmaxf(of_warp[0], of_warp[1]), fmaxf(of_warp[2], of_warp[3])));
  float sum = power;
  for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(kAllLanes, sum, mask);
  __syncthreads();
  if (column % 32 == 0) of_warp[column / 32] = sum;
  __syncthreads();
  if (column < columns) out[index] = power / (of_warp[0] + of_warp[1] + of_warp[2] + of_warp[3]);
}
