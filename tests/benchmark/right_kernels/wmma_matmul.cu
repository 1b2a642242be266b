// c = a b, where b has 32 columns and 16 divides k. A block's two warps share 16 rows of a.
#include <mma.h>

namespace wmma = nvcuda::wmma;

extern "C" __global__ void wmma_matmul(const __half* a, const __half* b, float* c, int m, int k) {
  __shared__ alignas(32) __half a_tile[16][16];
  __shared__ alignas(32) float c_tile[16][32];
  const int left = threadIdx.x / 32 * 16, top = blockIdx.x * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a_part;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b_part;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0);
#pragma unroll 1
  for (int first = 0; first < k; first += 16) {
    const int x = threadIdx.x % 16;
    for (int y = threadIdx.x / 16; y < 16; y += 4) {
      a_tile[y][x] = top + y < m ? a[(top + y) * k + first + x] : __half();
    }
    __syncthreads();
    wmma::load_matrix_sync(a_part, a_tile[0], 16);
    wmma::load_matrix_sync(b_part, b + first * 32 + left, 32);
    wmma::mma_sync(sum, a_part, b_part, sum);
    __syncthreads();
  }
  wmma::store_matrix_sync(c_tile[0] + left, sum, 32, wmma::mem_row_major);
  __syncthreads();
  for (int y = threadIdx.x / 32; y < 16; y += 2) {
    if (top + y < m) c[(top + y) * 32 + threadIdx.x % 32] = c_tile[y][threadIdx.x % 32];
  }
}
