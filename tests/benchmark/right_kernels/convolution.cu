// Five taps, with zeros beyond the ends. A block of 64 threads loads its values and a halo.
extern "C" __global__ void convolution(const float* in, const float* taps, float* out, int count) {
  __shared__ float window[68];
  const int index = blockIdx.x * 64 + threadIdx.x;
  window[threadIdx.x + 2] = index < count ? in[index] : 0;
  if (threadIdx.x < 2) {
    window[threadIdx.x] = index >= 2 ? in[index - 2] : 0;
    window[threadIdx.x + 66] = index + 64 < count ? in[index + 64] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap < 5; ++tap) sum += taps[tap] * window[threadIdx.x + tap];
  if (index < count) out[index] = sum;
}
