// For unit/launcher_test.cpp.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/complex>

#include "launcher_arguments.hpp"

namespace cg = cooperative_groups;

__device__ float total = 1.5f;

extern "C" __global__ void add_total(float* value) { *value += total; }

extern "C" __global__ void echo(Echo* out, bool flag, signed char i8, short i16, int i32, long long i64,
                                unsigned char u8, unsigned short u16, unsigned u32, unsigned long long u64, __half f16,
                                __nv_bfloat16 bf16, float f32, double f64, cuda::std::complex<float> c64,
                                cuda::std::complex<double> c128, Mixed mixed) {
  *out = {flag,
          i8,
          i16,
          i32,
          i64,
          u8,
          u16,
          u32,
          u64,
          f16,
          bf16,
          f32,
          f64,
          {c64.real(), c64.imag()},
          {c128.real(), c128.imag()},
          mixed};
}

// Writes to its last dynamic byte, behind 16 KiB of static ones.
extern "C" __global__ void use_shared(int* out, int bytes) {
  __shared__ volatile int fixed[4096];
  extern __shared__ volatile char dynamic[];
  fixed[threadIdx.x] = 40;
  dynamic[bytes - 1] = 2;
  *out = fixed[threadIdx.x] + dynamic[bytes - 1];
}

// Every block reads what all of them wrote, so they must be resident together.
extern "C" __global__ void count_blocks(int* counts) {
  if (threadIdx.x == 0) atomicAdd(&counts[0], 1);
  cg::this_grid().sync();
  if (threadIdx.x == 0 && *static_cast<volatile int*>(counts) == gridDim.x) atomicAdd(&counts[1], 1);
}

extern "C" __global__ void __launch_bounds__(64) bounded() {}

#if __CUDA_ARCH__ >= 900
// The first block adds up 1 + the rank of each, from their shared memory.
__device__ void sum_ranks(int* out) {
  __shared__ int rank;
  const cg::cluster_group cluster = cg::this_cluster();
  rank = 1 + cluster.block_rank();
  cluster.sync();
  if (blockIdx.x == 0) {
    for (unsigned block = 0; block < cluster.num_blocks(); ++block) *out += *cluster.map_shared_rank(&rank, block);
  }
  cluster.sync();
}

extern "C" __global__ void cluster_sum(int* out) { sum_ranks(out); }
extern "C" __global__ void __cluster_dims__(16, 1, 1) cluster_sum_16(int* out) { sum_ranks(out); }

extern "C" __global__ void double_when_ready(float* value) {
  cudaGridDependencySynchronize();
  *value *= 2;
}
#endif

namespace ops {
template <typename T, unsigned kStep>
__global__ void add(T* value) {
  *value += kStep;
}
template __global__ void add<float, 3>(float*);
}  // namespace ops
