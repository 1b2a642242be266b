// Kernels that are quick enough for their references to take most of a case's time. Sizes are multiples of 128.
#include <cuda_bf16.h>
#include <mma.h>

#include <type_traits>

using namespace nvcuda;

// A warp computes 64 x 32 elements of c. `a` is transposed if it is column-major, and so is `b`.
template <bool TransposesA, bool TransposesB>
__global__ void matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, float* c, int n) {
  using LayoutA = std::conditional_t<TransposesA, wmma::col_major, wmma::row_major>;
  using LayoutB = std::conditional_t<TransposesB, wmma::col_major, wmma::row_major>;
  const int warp = threadIdx.x / 32;
  const size_t row = blockIdx.y * 128 + warp / 4 * 64;
  const size_t column = blockIdx.x * 128 + warp % 4 * 32;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4][2];
  for (int tile = 0; tile < 8; ++tile) wmma::fill_fragment(sums[tile / 2][tile % 2], 0.0f);
  for (size_t k = 0; k < n; k += 16) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, LayoutA> left[4];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, LayoutB> right[2];
    for (int r = 0; r < 4; ++r)
      wmma::load_matrix_sync(left[r], a + (TransposesA ? k * n + row + 16 * r : (row + 16 * r) * n + k), n);
    for (int s = 0; s < 2; ++s)
      wmma::load_matrix_sync(right[s], b + (TransposesB ? (column + 16 * s) * n + k : k * n + column + 16 * s), n);
    for (int tile = 0; tile < 8; ++tile)
      wmma::mma_sync(sums[tile / 2][tile % 2], left[tile / 2], right[tile % 2], sums[tile / 2][tile % 2]);
  }
  for (int tile = 0; tile < 8; ++tile) {
    float* const corner = c + (row + tile / 2 * 16) * n + column + tile % 2 * 16;
    wmma::store_matrix_sync(corner, sums[tile / 2][tile % 2], n, wmma::mem_row_major);
  }
}

template __global__ void matmul<false, false>(const __nv_bfloat16*, const __nv_bfloat16*, float*, int);
template __global__ void matmul<true, false>(const __nv_bfloat16*, const __nv_bfloat16*, float*, int);
template __global__ void matmul<false, true>(const __nv_bfloat16*, const __nv_bfloat16*, float*, int);

// Heads have 128 channels. A block of 256 threads takes 64 queries, and four threads share each query's channels.
__global__ void attention(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v, float* out, int n) {
  __shared__ float keys[32 * 128];
  __shared__ float values[32 * 128];
  const size_t head = size_t{blockIdx.y} * n * 128;
  const size_t row = head + (blockIdx.x * 64 + threadIdx.x / 4) * 128;
  const auto channel = [](int own) { return own / 4 * 16 + threadIdx.x % 4 * 4 + own % 4; };
  float query[32];
  float sums[32]{};
  float total = 0;
  for (int own = 0; own < 32; ++own) query[own] = float(q[row + channel(own)]) * rsqrtf(128);
  for (int first = 0; first < n; first += 32) {
    __syncthreads();
    for (int at = threadIdx.x; at < 32 * 128; at += 256) {
      keys[at] = k[head + first * 128 + at];
      values[at] = v[head + first * 128 + at];
    }
    __syncthreads();
    for (int key = 0; key < 32; ++key) {
      float score = 0;
      for (int own = 0; own < 32; ++own) score += query[own] * keys[key * 128 + channel(own)];
      score += __shfl_xor_sync(~0U, score, 1);
      const float weight = expf(score + __shfl_xor_sync(~0U, score, 2));
      total += weight;
      for (int own = 0; own < 32; ++own) sums[own] += weight * values[key * 128 + channel(own)];
    }
  }
  for (int own = 0; own < 32; ++own) out[row + channel(own)] = sums[own] / total;
}

__global__ void idle() {}
