// One pass of a bitonic sort. Elements `stride` apart are put in order: ascending and descending in turn, in runs of
// `run` elements. There is a thread for each element, and their number is a power of two.
__global__ void bitonic_pass(int* keys, unsigned run, unsigned stride) {
  const unsigned low = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned high = low ^ stride;
  if (high < low) return;
  const int a = keys[low];
  const int b = keys[high];
  const bool ascends = (low & run) == 0;
  if ((a > b) != ascends) return;
  keys[low] = b;
  keys[high] = a;
}
