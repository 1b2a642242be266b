// Each kernel writes back what it was given.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cstdint>

template <typename T>
__global__ void echo(T* out, T value) {
  *out = value;
}

struct Padded {
  char tag;
  double scale;
  const float* data;
  short count;
};

extern "C" __global__ void unpack(char before, Padded padded, float4 vector, double* out) {
  out[0] = before;
  out[1] = padded.tag;
  out[2] = padded.scale * padded.data[padded.count];
  out[3] = vector.x + 10 * vector.y + 100 * vector.z + 1000 * vector.w;
}

extern "C" __global__ void is_null(const void* pointer, bool* out) { *out = pointer == nullptr; }

__constant__ float taps[3];
__device__ unsigned visits = 5;

extern "C" __global__ void filter(const float* in, float* out) {
  const int at = threadIdx.x;
  out[at] = taps[0] * in[at] + taps[1] * in[at + 1] + taps[2] * in[at + 2];
  atomicAdd(&visits, 1u);
}

extern "C" __global__ void gather(const float* const* rows, float* out) { out[threadIdx.x] = *rows[threadIdx.x]; }

extern "C" __global__ void lower_triangle(int* out) {
  if (threadIdx.x <= threadIdx.y) out[threadIdx.y * blockDim.x + threadIdx.x] = 1;
}
