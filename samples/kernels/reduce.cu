// Adds up an array: each thread a strided part of it, each warp its threads' parts, and all warps into one total.
template <typename T>
__global__ void sum(const T* values, T* total, int count) {
  T part = 0;
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) part += values[at];
  for (int distance = warpSize / 2; distance > 0; distance /= 2) part += __shfl_down_sync(~0u, part, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, part);
}
