// Each round, every thread of 96 takes a value from the next warp. Arriving and waiting are separate steps.
#include "ptx.cuh"

extern "C" __global__ void mbarrier_rotate(const int* in, int* out, int rounds) {
  __shared__ int slots[2][96];
  __shared__ Mbarrier written;
  if (threadIdx.x == 0) mbarrier_init(&written, 96);
  __syncthreads();
  int value = in[blockIdx.x * 96 + threadIdx.x];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    slots[round % 2][threadIdx.x] = value;
    mbarrier_arrive(&written);
    while (!mbarrier_try_wait(&written, round % 2)) continue;
    value = slots[round % 2][(threadIdx.x + 33) % 96];
  }
  out[blockIdx.x * 96 + threadIdx.x] = value;
}
