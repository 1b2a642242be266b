// Two passes: square_sums reduces each row in one block, and scale_rows divides by the root of that.
extern "C" __global__ void square_sums(const float* in, float* sums, int columns) {
  extern __shared__ float partial[];  // One for each thread; the block's size is a power of two.
  float sum = 0;
  for (int at = threadIdx.x; at < columns; at += blockDim.x) {
    const float value = in[blockIdx.x * columns + at];
    sum += value * value;
  }
  partial[threadIdx.x] = sum;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

extern "C" __global__ void scale_rows(float* data, const float* sums, int columns) {
  const float scale = rsqrtf(sums[blockIdx.x]);
  for (int at = threadIdx.x; at < columns; at += blockDim.x) data[blockIdx.x * columns + at] *= scale;
}
