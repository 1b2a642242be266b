// The toolkit's own device libraries. Each kernel takes x, 256 integers from 0 to 99, and fills y.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(const int* x, int* y)
#define AT (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(cub_scan) {
  __shared__ cub::BlockScan<int, 64>::TempStorage storage;
  cub::BlockScan<int, 64>(storage).InclusiveSum(x[AT], y[AT]);
}

KERNEL(cub_reduce) {
  __shared__ cub::BlockReduce<float, 64>::TempStorage storage;
  const float sum = cub::BlockReduce<float, 64>(storage).Sum(float(x[AT]), 50);
  y[AT] = threadIdx.x == 0 ? sum : 0;
}

KERNEL(cub_radix_sort) {
  __shared__ cub::BlockRadixSort<int, 64, 1>::TempStorage storage;
  int key[1] = {int(threadIdx.x * 37 % 64) - 32};
  cub::BlockRadixSort<int, 64, 1>(storage).Sort(key);
  y[AT] = key[0];
}

KERNEL(cub_merge_sort) {
  __shared__ cub::BlockMergeSort<int, 64, 2>::TempStorage storage;
  int keys[2] = {int(threadIdx.x * 37 % 64), int(threadIdx.x * 11 % 64)};
  cub::BlockMergeSort<int, 64, 2>(storage).Sort(keys, [](int a, int b) { return a > b; });
  y[AT] = keys[1];
}

KERNEL(cub_histogram) {
  __shared__ cub::BlockHistogram<int, 64, 1, 64>::TempStorage storage;
  __shared__ int bins[64];
  int sample[1] = {x[AT] % 64};
  cub::BlockHistogram<int, 64, 1, 64>(storage).Histogram(sample, bins);
  __syncthreads();
  y[AT] = bins[threadIdx.x];
}

KERNEL(small_tiles) {
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  y[AT] = cg::reduce(tile, x[AT], cg::greater<int>()) + 1000 * cg::exclusive_scan(tile, x[AT]);
}

KERNEL(large_tiles) { y[AT] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), x[AT], cg::plus<int>()); }

KERNEL(labeled_partition) {
  const auto peers = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), x[AT] % 3);
  y[AT] = cg::reduce(peers, x[AT], cg::plus<int>());
}

KERNEL(group_copy) {
  __shared__ alignas(16) int staged[64];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, x + 64 * blockIdx.x, sizeof staged);
  cg::wait(block);
  y[AT] = staged[63 - threadIdx.x];
}

KERNEL(pipelined_copy) {
  __shared__ int staged[2][64];
  int sum = 0;
  for (int step = 0; step <= 4; ++step) {
    if (step < 4) __pipeline_memcpy_async(&staged[step % 2][threadIdx.x], &x[64 * step + threadIdx.x], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(1);
    if (step > 0) sum += staged[(step - 1) % 2][threadIdx.x];
  }
  y[AT] = sum;
}

KERNEL(barrier_copy) {
  __shared__ alignas(16) int staged[64];
  __shared__ alignas(8) char storage[sizeof(cuda::barrier<cuda::thread_scope_block>)];
  auto& barrier = *reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(storage);
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), staged, x + 64 * blockIdx.x, sizeof staged, barrier);
  barrier.arrive_and_wait();
  y[AT] = staged[63 - threadIdx.x];
}

// Each block waits for the total of those before it.
__device__ int totals[5] = {1};
KERNEL(chained_scan) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  int before = 0;
  while ((before = Flag(totals[blockIdx.x]).load(cuda::memory_order_acquire)) == 0) {
  }
  if (threadIdx.x == 0) Flag(totals[blockIdx.x + 1]).store(before + x[AT], cuda::memory_order_release);
  y[AT] = before;
}
