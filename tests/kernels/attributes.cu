// One of each thing that an image can say about a kernel.
#include <cuda_bf16.h>

struct alignas(16) Wide {
  char bytes[48];
};
struct Huge {
  char bytes[5000];
};

__constant__ float taps[3];
__device__ unsigned visits = 5;

extern "C" __global__ void mixed(char small, Wide wide, double real, int* out) {
  __shared__ int staged[100];
  staged[threadIdx.x] = wide.bytes[small] + real * taps[1] + visits;
  __syncthreads();
  *out = staged[small];
}

extern "C" __global__ void huge(int* out, Huge in, short at) { *out = in.bytes[at]; }
extern "C" __global__ void __launch_bounds__(96) bounded() {}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 3, 1) clustered() {}
#endif

namespace ops {
template <typename T, unsigned N>
__global__ void fill(T* out, T value, const long* count) {
  out[N] = value;
}
template __global__ void fill<float, 4>(float*, float, const long*);
template __global__ void fill<__nv_bfloat16, 4>(__nv_bfloat16*, __nv_bfloat16, const long*);
}  // namespace ops
