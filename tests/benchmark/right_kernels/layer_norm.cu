// A block of three warps takes a row of at most 96 values.
#include "ptx.cuh"

__device__ float block_sum(float value, float* of_warp) {
  for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(kAllLanes, value, mask);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return of_warp[0] + of_warp[1] + of_warp[2];
}

extern "C" __global__ void layer_norm(const float* in, const float* weights, float* out, int columns) {
  __shared__ float sums[3], squares[3];
  const int column = threadIdx.x, index = blockIdx.x * columns + column;
  const float value = column < columns ? in[index] : 0;
  const float centred = value - block_sum(value, sums) / columns;
  const float variance = block_sum(column < columns ? centred * centred : 0, squares) / columns;
  if (column < columns) out[index] = weights[column] * centred / sqrtf(variance);
}
