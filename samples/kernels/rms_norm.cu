// Scales each row to a root mean square of 1, and then by a weight for each column. A warp does a row, and sums in
// float.
#include <cuda_fp16.h>

extern "C" __global__ void rms_norm(const __half* x, const __half* weights, __half* y, int columns, float epsilon) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float squares = 0;
  for (int at = threadIdx.x; at < columns; at += warpSize) squares += float(x[at]) * float(x[at]);
  for (int distance = warpSize / 2; distance > 0; distance /= 2) squares += __shfl_xor_sync(~0u, squares, distance);
  const float scale = rsqrtf(squares / columns + epsilon);
  for (int at = threadIdx.x; at < columns; at += warpSize) y[at] = float(x[at]) * scale * float(weights[at]);
}
