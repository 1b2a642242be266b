// Each block adds a row to the sums, under a lock that its first thread takes for it.
extern "C" __global__ void spin_lock(const int* values, int* sums, int* lock, int columns) {
  const int column = threadIdx.x;
  if (column == 0) {
    while (atomicCAS(lock, 0, 1) != 0) continue;
    __threadfence();  // Acquires.
  }
  __syncthreads();
  if (column < columns) sums[column] += values[blockIdx.x * columns + column];
  __syncthreads();
  if (column == 0) {
    __threadfence();  // Releases.
    atomicExch(lock, 0);
  }
}
