// A block of 128 threads sorts a row of at most 128 keys, padded with the largest integer.
extern "C" __global__ void bitonic_sort(const int* in, int* out, int columns) {
  __shared__ int keys[128];
  const int self = threadIdx.x;
  keys[self] = self < columns ? in[blockIdx.x * columns + self] : INT_MAX;
  __syncthreads();
  for (int size = 2; size <= 128; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int partner = self ^ distance;
      if (partner > self) {
        const int low = keys[self], high = keys[partner];
        if ((low > high) == ((self & size) == 0)) {
          keys[self] = high;
          keys[partner] = low;
        }
      }
      __syncthreads();
    }
  }
  if (self < columns) out[blockIdx.x * columns + self] = keys[self];
}
