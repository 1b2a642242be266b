// One thread streams a row through two stages with bulk copies, and two other warps double it. 4 divides columns.
#include "ptx.cuh"

extern "C" __global__ void bulk_pipeline(const int* in, int* out, int columns) {
  __shared__ alignas(16) int stages[2][64];
  __shared__ Mbarrier full[2], empty[2];
  if (threadIdx.x < 2) {
    mbarrier_init(full + threadIdx.x, 1);
    mbarrier_init(empty + threadIdx.x, 64);
    fence_async_proxy();
  }
  __syncthreads();
  for (int tile = 0; tile * 64 < columns; ++tile) {
    const int stage = tile % 2, parity = tile / 2 % 2, first = blockIdx.x * columns + tile * 64;
    if (threadIdx.x == 64) {
      while (!mbarrier_try_wait(empty + stage, parity ^ 1)) continue;
      const int bytes = 4 * min(64, columns - tile * 64);
      mbarrier_expect(full + stage, bytes);
      copy_bulk(stages[stage], in + first, bytes, full + stage);
    } else if (threadIdx.x < 64) {
      while (!mbarrier_try_wait(full + stage, parity)) continue;
      if (tile * 64 + int(threadIdx.x) < columns) out[first + threadIdx.x] = 2 * stages[stage][threadIdx.x];
      mbarrier_arrive(empty + stage);
    }
  }
}
