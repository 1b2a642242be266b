// Hillis and Steele's inclusive scan, in place, of each block's 128 values.
extern "C" __global__ void block_scan(const int* values, int* sums, int count) {
  __shared__ int running[128];
  const int index = blockIdx.x * 128 + threadIdx.x;
  running[threadIdx.x] = index < count ? values[index] : 0;
  for (int distance = 1; distance < 128; distance *= 2) {
    __syncthreads();
    const int earlier = threadIdx.x >= distance ? running[threadIdx.x - distance] : 0;
    __syncthreads();
    running[threadIdx.x] += earlier;
  }
  if (index < count) sums[index] = running[threadIdx.x];
}
