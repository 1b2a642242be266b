// Each block of 128 threads sums its part of the values.
extern "C" __global__ void tree_sum(const int* values, int* sums, int count) {
  __shared__ int partial[128];
  const int index = blockIdx.x * 128 + threadIdx.x;
  partial[threadIdx.x] = index < count ? values[index] : 0;
  for (int stride = 64; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}
