// Kernels of the kinds that people test, for timing the CPU device. Sizes are multiples of the tiles.
#include <cuda_fp16.h>
#include <mma.h>

extern "C" __global__ void axpy(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += 2 * x[i];
}

extern "C" __global__ void block_sum(const float* x, float* total) {
  __shared__ float sums[256];
  sums[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  for (int step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

extern "C" __global__ void tiled_matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  const int row = blockIdx.y * 16 + threadIdx.y;
  const int column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

extern "C" __global__ void wmma_matmul(const half* a, const half* b, float* c, int n) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a_tile;
  fragment<matrix_b, 16, 16, 16, half, row_major> b_tile;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  for (int start = 0; start < n; start += 16) {
    load_matrix_sync(a_tile, a + blockIdx.y * 16 * n + start, n);
    load_matrix_sync(b_tile, b + start * n + blockIdx.x * 16, n);
    mma_sync(sums, a_tile, b_tile, sums);
  }
  store_matrix_sync(c + blockIdx.y * 16 * n + blockIdx.x * 16, sums, n, mem_row_major);
}

// A thread for each query, with an online softmax. Heads have 32 elements.
extern "C" __global__ void attention(const float* q, const float* k, const float* v, float* out, int n) {
  const int query = blockIdx.x * blockDim.x + threadIdx.x;
  float sums[32] = {};
  float highest = -INFINITY;
  float total = 0;
  for (int key = 0; key < n; ++key) {
    float score = 0;
    for (int d = 0; d < 32; ++d) score += q[query * 32 + d] * k[key * 32 + d];
    const float fade = __expf(highest - fmaxf(highest, score));
    highest = fmaxf(highest, score);
    const float weight = __expf(score - highest);
    total = total * fade + weight;
    for (int d = 0; d < 32; ++d) sums[d] = sums[d] * fade + weight * v[key * 32 + d];
  }
  for (int d = 0; d < 32; ++d) out[query * 32 + d] = sums[d] / total;
}

extern "C" __global__ void mandelbrot(int* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float real = 3.0f * (i % n) / n - 2;
  const float imaginary = 3.0f * (i / n) / n - 1.5f;
  int count = 0;
  for (float x = 0, y = 0; count < 256 && x * x + y * y < 4; ++count) {
    const float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  counts[i] = count;
}

extern "C" __global__ void sort_rows(const int* x, int* y, int length) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * length;
  int row[32];
  for (int next = 0; next < length; ++next) {
    int place = next;
    for (; place > 0 && row[place - 1] > x[first + next]; --place) row[place] = row[place - 1];
    row[place] = x[first + next];
  }
  for (int place = 0; place < length; ++place) y[first + place] = row[place];
}

extern "C" __global__ void histogram(const unsigned char* x, int* bins) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int round = 0; round < 16; ++round) atomicAdd(&own[x[(blockIdx.x * 16 + round) * 256 + threadIdx.x]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

extern "C" __global__ void transpose(const float* x, float* y, int n) {
  __shared__ float tile[32][33];
  for (int row = threadIdx.y; row < 32; row += 8)
    tile[row][threadIdx.x] = x[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8)
    y[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

extern "C" __global__ void convolve(float* x, int taps) {  // From the first half to the second.
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int tap = 0; tap < taps; ++tap) sum += x[i + tap];
  x[gridDim.x * blockDim.x + taps + i] = sum;
}

extern "C" __global__ void gather(const int* indexes, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[indexes[i]];
}

extern "C" __global__ void invert_bytes(unsigned char* x) { x[blockIdx.x * blockDim.x + threadIdx.x] ^= 0xff; }

// Each block adds its count to that of the block before it, as the look-back of a scan does.
extern "C" __global__ void chain(const int* x, int* sums, volatile int* is_done) {
  const int sum = __syncthreads_count(x[blockIdx.x * 256 + threadIdx.x]);
  if (threadIdx.x != 0) return;
  while (blockIdx.x != 0 && is_done[blockIdx.x - 1] == 0) continue;
  __threadfence();
  sums[blockIdx.x] = sum + (blockIdx.x != 0 ? sums[blockIdx.x - 1] : 0);
  __threadfence();
  is_done[blockIdx.x] = 1;
}
