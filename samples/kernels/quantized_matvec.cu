// y = W x, where each 32 weights of a row are four-bit integers that share a scale. A warp does a row.
#include <cuda_fp16.h>

struct Block {
  __half scale;
  unsigned char q[16];  // Two weights in each byte, low nibble first, each stored plus 8.
};

extern "C" __global__ void quantized_matvec(const Block* w, const float* x, float* y, int blocks) {
  const int lane = threadIdx.x;
  w += blockIdx.x * blocks;
  float sum = 0;
  for (int b = 0; b < blocks; ++b) {
    const int q = w[b].q[lane / 2] >> (lane % 2 * 4) & 15;
    sum += float(w[b].scale) * (q - 8) * x[32 * b + lane];
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  if (lane == 0) y[blockIdx.x] = sum;
}
