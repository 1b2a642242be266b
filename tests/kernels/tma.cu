// TMA and bulk copies. A kernel with an argument `bug` is right if that is 0, and must not run on a GPU otherwise.

struct alignas(64) Map {
  unsigned words[32];
};
using Barrier = unsigned long long;

#define KERNEL extern "C" __global__ void
#define MAP const __grid_constant__ Map
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define LOAD ".shared::cluster.global.mbarrier::complete_tx::bytes"
#define STORE ".global.shared::cta.bulk_group"

__device__ unsigned at(const void* pointer) { return __cvta_generic_to_shared(pointer); }
__device__ void fence_async() { PTX("fence.proxy.async;"); }
__device__ void commit() { PTX("cp.async.bulk.commit_group;"); }
__device__ void finish_stores() { PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"); }
__device__ void sync_cluster() { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); }

__device__ void start(Barrier* barrier) {
  if (threadIdx.x == 0) PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(at(barrier)));
  fence_async();
  __syncthreads();
}

__device__ void expect(Barrier* barrier, int bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(at(barrier)), "r"(bytes));
}

__device__ bool has_passed(Barrier* barrier, int parity) {
  unsigned done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(at(barrier)), "r"(parity)
               : "memory");
  return done;
}

__device__ void wait(Barrier* barrier, int parity) {
  while (!has_passed(barrier, parity)) {
  }
}

__device__ void load(void* to, const void* from, int bytes, Barrier* barrier) {
  PTX("cp.async.bulk" LOAD " [%0], [%1], %2, [%3];", "r"(at(to)), "l"(from), "r"(bytes), "r"(at(barrier)));
}

__device__ void store(void* to, const void* from, int bytes) {
  PTX("cp.async.bulk" STORE " [%0], [%1], %2;", "l"(to), "r"(at(from)), "r"(bytes));
}

// The corner's axis 0 is the innermost.
struct Box {
  int rank, corner[5];
};

#define BY_RANK(before, after, ...)                                                \
  const int* const c = box.corner;                                                 \
  switch (box.rank) {                                                              \
    case 1: PTX(before(1d) "{%0}]" after, CORNER, __VA_ARGS__); break;             \
    case 2: PTX(before(2d) "{%0, %1}]" after, CORNER, __VA_ARGS__); break;         \
    case 3: PTX(before(3d) "{%0, %1, %2}]" after, CORNER, __VA_ARGS__); break;     \
    case 4: PTX(before(4d) "{%0, %1, %2, %3}]" after, CORNER, __VA_ARGS__); break; \
    default: PTX(before(5d) "{%0, %1, %2, %3, %4}]" after, CORNER, __VA_ARGS__);   \
  }
#define CORNER "r"(c[0]), "r"(c[1]), "r"(c[2]), "r"(c[3]), "r"(c[4])
#define LOAD_BOX(rank) "cp.async.bulk.tensor." #rank LOAD ".L2::cache_hint [%6], [%5, "
#define PREFETCH_BOX(rank) "cp.async.bulk.prefetch.tensor." #rank ".L2.global [%5, "
#define STORE_BOX(rank) "cp.async.bulk.tensor." #rank STORE " [%5, "
#define ADD_BOX(rank) "cp.reduce.async.bulk.tensor." #rank ".add" STORE " [%5, "

__device__ void load_box(void* to, const Map* map, const Box& box, Barrier* barrier) {
  constexpr unsigned long long kEvictNormal = 1ULL << 60;
  BY_RANK(LOAD_BOX, ", [%7], %8;", "l"(map), "r"(at(to)), "r"(at(barrier)), "l"(kEvictNormal))
}
__device__ void prefetch_box(const Map* map, const Box& box){BY_RANK(PREFETCH_BOX, ";", "l"(map))} __device__
    void store_box(const Map* map, const Box& box,
                   void* from){BY_RANK(STORE_BOX, ", [%6];", "l"(map), "r"(at(from)))} __device__
    void add_box(const Map* map, const Box& box, void* from){BY_RANK(ADD_BOX, ", [%6];", "l"(map), "r"(at(from)))}

// Loads a box `offset` bytes into a tile of 0xff, and shows the tile from there as it lies.
__device__ void show_box(const Map* map, const Box& box, int bytes, int offset, char* y, int shown) {
  __shared__ alignas(1024) char tile[4096];
  __shared__ Barrier full;
  for (int i = threadIdx.x; i < shown; i += blockDim.x) tile[offset + i] = -1;
  start(&full);
  if (threadIdx.x == 0) {
    PTX("prefetch.tensormap [%0];", "l"(map));
    prefetch_box(map, box);
    expect(&full, bytes);
    load_box(tile + offset, map, box, &full);
  }
  wait(&full, 0);
  for (int i = threadIdx.x; i < shown; i += blockDim.x) y[i] = tile[offset + i];
}

#define BOX int rank, int c0, int c1, int c2, int c3, int c4

KERNEL by_value(MAP map, BOX, int bytes, int offset, char* y, int shown) {
  show_box(&map, {rank, {c0, c1, c2, c3, c4}}, bytes, offset, y, shown);
}
KERNEL by_pointer(const Map* map, BOX, int bytes, int offset, char* y, int shown) {
  show_box(map, {rank, {c0, c1, c2, c3, c4}}, bytes, offset, y, shown);
}
KERNEL by_copy(Map map, BOX, int bytes, int offset, char* y, int shown) {
  map.words[16 + threadIdx.x % 16] = 0;
  show_box(&map, {rank, {c0, c1, c2, c3, c4}}, bytes, offset, y, shown);
}

KERNEL show_map(MAP map, unsigned* y) { y[threadIdx.x] = threadIdx.x < 2 ? 0 : map.words[threadIdx.x]; }

// Each block stores or adds the same box.
KERNEL put_box(MAP map, BOX, const char* x, int bytes, int adds) {
  __shared__ alignas(1024) char tile[4096];
  for (int i = threadIdx.x; i < bytes; i += blockDim.x) tile[i] = x[i];
  fence_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  const Box box{rank, {c0, c1, c2, c3, c4}};
  adds ? add_box(&map, box, tile) : store_box(&map, box, tile);
  finish_stores();
}

// Block 0 reads y, which block 1 stores.
KERNEL store_after_read(MAP map, int* x, const int* y, int bug) {
  __shared__ alignas(128) int tile[32];
  if (blockIdx.x == 0) {
    x[threadIdx.x] = y[threadIdx.x + (bug ? 0 : 32)];
    return;
  }
  tile[threadIdx.x] = threadIdx.x;
  fence_async();
  __syncthreads();
  if (threadIdx.x == 0) store_box(&map, {1}, tile);
  finish_stores();
}

// y = x + 1, through one tile of shared memory, 64 elements at a time.
KERNEL staged_stores(const int* x, int* y, int bug) {
  __shared__ alignas(16) int tile[64];
  const int t = threadIdx.x;
  for (int round = 0; round < 2; ++round) {
    if (bug == 1) fence_async();
    tile[t] = x[64 * round + t] + 1;
    if (bug != 1 && (bug != 2 || t == 0)) fence_async();
    __syncthreads();
    if (t == 0) store(y + 64 * round, tile, sizeof tile);
    if (t == 0 && bug != 3) commit();
    if (bug == 4) PTX("cp.async.bulk.wait_group.read 1;");
    if (t == (bug == 5) && bug != 4 && (bug != 6 || round == 0)) PTX("cp.async.bulk.wait_group.read 0;");
    if (bug != 7) __syncthreads();
  }
}

// The thread that stores fences for all, and then reads what it stored.
KERNEL read_back(const int* x, int* scratch, int* y, int bug) {
  __shared__ alignas(16) int tile[64];
  const int t = threadIdx.x;
  tile[t] = x[t] + 1;
  __syncthreads();
  if (t == 0) {
    fence_async();
    store(scratch, tile, sizeof tile);
    commit();
    PTX("cp.async.bulk.wait_group.read 0;");
    if (!bug) PTX("cp.async.bulk.wait_group 0;");
  }
  __syncthreads();
  y[t] = y[64 + t] = scratch[t];
}

// y = x + 1, by two loads that complete at one mbarrier.
KERNEL two_loads(const int* x, int* y, int expected, int gives_up) {
  __shared__ alignas(16) int tile[128];
  __shared__ Barrier full;
  const int t = threadIdx.x;
  start(&full);
  if (t == 0) {
    PTX("cp.async.bulk.prefetch.L2.global [%0], 512;", "l"(x));
    expect(&full, expected);
    load(tile, x, 256, &full);
    load(tile + 64, x + 64, 256, &full);
  }
  __syncthreads();
  for (int round = 0; gives_up && !has_passed(&full, 0); ++round) {
    if (round == 100) __trap();
  }
  wait(&full, 0);
  y[t] = tile[t] + 1;
  y[64 + t] = tile[64 + t] + 1;
}

// Warp 0 loads the halves of x in two phases of an mbarrier. Warp 1 waits for both before it reads.
KERNEL two_phases(const int* x, int* y, int bug) {
  __shared__ alignas(16) int tile[128];
  __shared__ Barrier full, other;
  const int t = threadIdx.x;
  start(&full);
  start(&other);
  for (int phase = 0; phase < 2; ++phase) {
    if (t == 0) {
      expect(&full, 256);
      load(tile + 64 * phase, x + 64 * phase, 256, &full);
      if (phase == 0 && bug != 3) wait(&full, 0);
    }
    if (t >= 32 && phase == 0 && bug != 1) wait(&full, 0);
    if (bug != 1 && bug != 3) __syncthreads();
  }
  if (t < 32) return;
  wait(bug == 2 ? &other : &full, 1);
  for (int i = t - 32; i < 128; i += 32) y[i] = tile[i] + 1;
}

// y = x + 1, through a map that the kernel points at x: in global memory, or by way of shared memory.
KERNEL changed_map(MAP given, Map* maps, const int* x, int* y, int in_shared, int bug) {
  __shared__ alignas(128) Map draft;
  __shared__ alignas(128) int tile[128];
  __shared__ Barrier full;
  const int t = threadIdx.x;
  if (t < 32 && in_shared) {
    draft.words[t] = given.words[t];
    __syncwarp();
    if (t == 0) PTX("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;", "r"(at(&draft)), "l"(x));
    __syncwarp();
    PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;",
        "l"(maps), "r"(at(&draft)));
  } else if (t == 0) {
    *maps = given;
    if (bug == 1) PTX("fence.proxy.tensormap::generic.release.gpu;");
    PTX("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;", "l"(maps), "l"(x));
    if (bug != 1) PTX("fence.proxy.tensormap::generic.release.gpu;");
  }
  start(&full);
  if (t == 32) {
    if (bug != 2) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(maps + (bug == 3)));
    expect(&full, sizeof tile);
    load_box(tile, maps, {1}, &full);
  }
  wait(&full, 0);
  y[t] = tile[t] + 1;
  y[64 + t] = tile[64 + t] + 1;
}

// Each of two blocks fetches half of x for both. y = x + 1.
KERNEL __cluster_dims__(2) multicast(MAP map, const int* x, int* y, int bug) {
  __shared__ alignas(128) int tile[128];
  __shared__ Barrier full;
  const int t = threadIdx.x, rank = blockIdx.x;
  start(&full);
  if (t == 0) expect(&full, sizeof tile);
  if (bug != 1) sync_cluster();
  const unsigned short blocks = bug == 2 ? 1 << rank : bug == 3 ? 7 : 3;
  if (t == 0 && rank == 0) {
    PTX("cp.async.bulk" LOAD ".multicast::cluster [%0], [%1], 256, [%2], %3;", "r"(at(tile)), "l"(x), "r"(at(&full)),
        "h"(blocks));
  } else if (t == 0) {
    PTX("cp.async.bulk.tensor.1d" LOAD ".multicast::cluster [%0], [%1, {64}], [%2], %3;", "r"(at(tile + 64)), "l"(&map),
        "r"(at(&full)), "h"(blocks));
  }
  wait(&full, 0);
  y[64 * (1 - rank) + t] = tile[64 * (1 - rank) + t] + 1;
  sync_cluster();
}

__device__ unsigned in_peer(const void* pointer) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(at(pointer)), "r"(1 - blockIdx.x));
  return address;
}

// Block 0 copies its half of x to block 1, which adds its own half to the ones in block 0. y = x + 1.
KERNEL __cluster_dims__(2) exchange(const int* x, int* y, int bug) {
  __shared__ alignas(16) int sent[64], received[64];
  __shared__ Barrier full;
  const int t = threadIdx.x, rank = blockIdx.x;
  start(&full);
  sent[t] = x[64 * rank + t];
  received[t] = 1;
  if (bug != 1) fence_async();
  if (t == 0) expect(&full, sizeof sent);
  sync_cluster();
#define TO_PEER ".shared::cluster.shared::cta.mbarrier::complete_tx::bytes"
  if (t == 0 && rank == 0)
    PTX("cp.async.bulk" TO_PEER " [%0], [%1], 256, [%2];", "r"(in_peer(received)), "r"(at(sent)), "r"(in_peer(&full)));
  if (t == 0 && rank == 1)
    PTX("cp.reduce.async.bulk" TO_PEER ".add.s32 [%0], [%1], 256, [%2];", "r"(in_peer(received)), "r"(at(sent)),
        "r"(in_peer(&full)));
  if (bug != 2) wait(&full, 0);
  y[64 * (1 - rank) + t] = received[t] + rank;
  if (bug == 3) sent[t] = 0;
  sync_cluster();
}
