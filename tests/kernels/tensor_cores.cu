#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;

// One warp computes c = 2 * a * b + c, with a row-major (M x 2K) and b column-major (N x 2K).
template <typename Stored, typename Element, typename Sum, int M, int N, int K>
__global__ void multiply(const Stored* a, const Stored* b, Sum* c) {
  wmma::fragment<wmma::matrix_a, M, N, K, Element, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, M, N, K, Element, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> product, old;
  wmma::fill_fragment(product, Sum(0));
  for (int step = 0; step < 2; ++step) {
    wmma::load_matrix_sync(left, a + step * K, 2 * K);
    wmma::load_matrix_sync(right, b + step * K, 2 * K);
    wmma::mma_sync(product, left, right, product);
  }
  wmma::load_matrix_sync(old, c, N, wmma::mem_row_major);
  for (int at = 0; at < old.num_elements; ++at) old.x[at] = Sum(2) * product.x[at] + old.x[at];
  wmma::store_matrix_sync(c, old, M, wmma::mem_col_major);
}
