// The largest float of each segment, by compare-and-swap.
#include "ptx.cuh"

extern "C" __global__ void segment_max(const float* values, const int* segments, int* largest, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const float value = values[index];
  int* slot = largest + segments[index];
  int seen = load_relaxed(slot);
  while (__int_as_float(seen) < value) {
    const int assumed = seen;
    seen = atomicCAS(slot, assumed, __float_as_int(value));
    if (seen == assumed) break;
  }
}
