// What the tests of wgmma share. Every matrix in global memory has rows of 32 bytes.

// A matrix in shared memory, laid out as the PTX manual draws it.
struct Matrix {
  char* start;
  int size;     // Of an element.
  int swizzle;  // 0, 32, 64 or 128 bytes.
  bool is_transposed = false;

  __device__ int width() const { return swizzle ? swizzle : 16; }
  __device__ int leading() const { return !swizzle ? 128 : 16 * swizzle; }
  __device__ int stride() const { return !swizzle ? 256 : 8 * swizzle; }

  __device__ int offset_of(int row, int k) const {
    const int across = (is_transposed ? row : k) * size, down = is_transposed ? k : row;
    const int within = down % 8 * width() + across % width();
    if (is_transposed && !swizzle) return within + across / 16 * stride() + down / 8 * leading();
    const int plain = within + across / width() * leading() + down / 8 * stride();
    return plain ^ plain / 128 % (width() / 16) * 16;
  }

  __device__ void fill(const char* from, int rows) const {
    for (int at = threadIdx.x; at < 32 * rows; at += blockDim.x)
      start[offset_of(at / 32, at % 32 / size) + at % size] = from[at];
  }

  __device__ unsigned long long descriptor() const {
    const unsigned long long address = __cvta_generic_to_shared(start);
    const unsigned long long mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
    const unsigned long long base_offset = swizzle && address % (8 * swizzle) ? address >> 7 & 7 : 0;
    return (address & 0x3ffff) >> 4 | leading() / 16 << 16 | stride() / 16ULL << 32 | base_offset << 49 | mode << 62;
  }
};

__device__ inline int first_row() { return threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4; }

__device__ inline unsigned word_of_a(const char* a, int index) {
  return reinterpret_cast<const unsigned*>(a)[(first_row() + index % 2 * 8) * 8 + index / 2 * 4 + threadIdx.x % 4];
}

// Where one of a thread's `count` accumulators is among the words of a result with `n` columns.
__device__ inline int word_of_sums(int index, int n, int count) {
  const int run = 4 * count / n, tile = index / run;
  return (first_row() + tile % 2 * 8) * (n / 2 * run) + (tile / 2 * 4 + threadIdx.x % 4) * run + index % run;
}

__device__ inline void publish() {
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}
__device__ inline void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending, int kCount>
__device__ void wait(unsigned (&sums)[kCount]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  for (unsigned& sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

__device__ inline void add(unsigned (&d)[4], unsigned long long a, unsigned long long b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
               : "l"(a), "l"(b)
               : "memory");
}

__device__ inline void add(unsigned (&d)[4], const unsigned (&a)[4], unsigned long long b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;"
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)
               : "memory");
}
