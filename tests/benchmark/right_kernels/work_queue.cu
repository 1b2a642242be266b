// Persistent blocks take tiles from a counter until none is left.
extern "C" __global__ void work_queue(int* values, int* next_tile, int count) {
  __shared__ int ticket;
  while (true) {
    if (threadIdx.x == 0) ticket = atomicAdd(next_tile, 1);
    __syncthreads();
    const int first = ticket * blockDim.x, index = first + threadIdx.x;
    __syncthreads();
    if (first >= count) return;
    if (index < count) values[index] *= 3;
  }
}
