// Needs sm_90: clusters and the tensor copy engine.
#include <cooperative_groups.h>

// Each block reads the shared memory of the next block in its cluster.
extern "C" __global__ void neighbour(int* out) {
  __shared__ int mine;
  auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) mine = 1000 * gridDim.x + blockIdx.x;
  cluster.sync();
  if (threadIdx.x == 0)
    out[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

struct alignas(128) TensorMap {
  unsigned long long opaque[16];
};

// Copies the 8 x 32 tile that starts at (row, 32). Launch with 256 threads.
extern "C" __global__ void copy_tile(int row, const __grid_constant__ TensorMap map, float* out) {
  __shared__ alignas(128) float tile[8 * 32];
  __shared__ alignas(8) unsigned long long barrier;
  const unsigned barrier_at = __cvta_generic_to_shared(&barrier), tile_at = __cvta_generic_to_shared(tile);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier_at));
    asm volatile("fence.proxy.async.shared::cta;");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;" ::"r"(barrier_at));
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            tile_at),
        "l"(&map), "r"(32), "r"(row), "r"(barrier_at)
        : "memory");
  }
  __syncthreads();
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier_at)
                 : "memory");
  out[threadIdx.x] = tile[threadIdx.x];
}
