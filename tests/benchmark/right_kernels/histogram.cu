// Each block counts into 64 bins of its own, and adds those to the result.
extern "C" __global__ void histogram(const unsigned char* values, unsigned* bins, int count) {
  __shared__ unsigned own[64];
  if (threadIdx.x < 64) own[threadIdx.x] = 0;
  __syncthreads();
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) atomicAdd(own + values[index] / 4, 1);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}
