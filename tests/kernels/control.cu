// Control flow, calls, and every kind of memory. Each kernel takes x, 256 integers from 0 to 99, and fills y.
#include <cstring>

#define KERNEL(name) extern "C" __global__ void name(const int* x, int* y)
#define AT (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(nested_loops) {
  int sum = 0;
  for (int a = 0; a < x[AT]; ++a) {
    if (a % 3 == 0) continue;
    for (int b = 0;; ++b) {
      if (b == a % 5) break;
      sum += b;
    }
  }
  y[AT] = sum;
}

KERNEL(jump_table) {
  int value = x[AT];
  switch (value % 9) {
    case 0: value += x[0]; break;
    case 1: value *= x[1]; break;
    case 2: value -= x[2]; break;
    case 3: value ^= x[3]; break;
    case 4: value |= x[4]; break;
    case 5: value &= x[5]; break;
    case 6: value = x[6]; break;
    default: value = -1;
  }
  y[AT] = value;
}

__device__ __noinline__ int triangle(int n);
__device__ __noinline__ int triangle_by_pointer(const int* n) { return *n == 0 ? 0 : triangle(*n - 1) + *n; }
__device__ __noinline__ int triangle(int n) { return triangle_by_pointer(&n); }
__device__ __noinline__ int leaves(int depth) { return depth == 0 ? 1 : leaves(depth - 1) + leaves(depth - 1); }
KERNEL(recursion) { y[AT] = triangle(x[AT] % 6) + 100 * leaves(x[AT] % 5); }

struct Mixed {
  char tag;
  double scale;
  short parts[3];
};
__device__ __noinline__ Mixed doubled(Mixed in) {
  return {char(in.tag + 1), 2 * in.scale, {in.parts[2], 0, in.parts[0]}};
}
KERNEL(struct_by_value) {
  const Mixed out = doubled({1, double(x[AT]), {3, 4, 5}});
  y[AT] = out.tag + out.scale + 10 * out.parts[0];
}

__device__ int negated(int value) { return -value; }
__device__ int squared(int value) { return value * value; }
__device__ int (*operations[2])(int) = {negated, squared};
KERNEL(function_table) { y[AT] = operations[x[AT] % 2](x[AT]); }

struct Shape {
  int size;
  __device__ explicit Shape(int size) : size(size) {}
  __device__ virtual int area() const = 0;
};
struct Square : Shape {
  using Shape::Shape;
  __device__ int area() const override { return size * size; }
};
struct Strip : Shape {
  using Shape::Shape;
  __device__ int area() const override { return size; }
};
__device__ __noinline__ int area_of(const Shape& shape) { return shape.area(); }
KERNEL(virtual_calls) { y[AT] = AT % 3 == 0 ? area_of(Square(x[AT])) : area_of(Strip(x[AT])); }

struct __attribute__((packed)) Entry {
  char tag;
  const int* value;
};
__constant__ int in_constant[4] = {10, 20, 30, 40};
__device__ int in_global[2] = {7, 8};
__device__ Entry entries[2] = {{1, in_global}, {2, in_global + 1}};
__device__ __noinline__ int fetch(const int* anywhere) { return *anywhere; }
KERNEL(generic_pointers) {
  __shared__ int in_shared[64];
  int in_local[4];
  for (int at = 0; at < 4; ++at) in_local[at] = x[at];
  in_shared[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int* places[] = {&in_constant[AT / 4 % 4], entries[AT / 4 % 2].value, &in_local[x[AT] % 4],
                         &in_shared[63 - threadIdx.x]};
  y[AT] = fetch(places[AT % 4]);
}

KERNEL(heap) {
  int* const copy = new int[3];
  memcpy(copy, &x[AT], sizeof(int));
  y[AT] = fetch(copy) + 1;
  delete[] copy;
}

KERNEL(vectors) {
  if (AT < 64) {
    const int4 in = reinterpret_cast<const int4*>(x)[AT];
    reinterpret_cast<int4*>(y)[AT] = {in.w, in.z, in.y, in.x};
  }
}

KERNEL(wide_arithmetic) { y[AT] = (static_cast<unsigned __int128>(x[AT]) << 100) / (3 + x[0]) % 1000003; }

KERNEL(library_maths) {
  const double v = x[AT];
  y[AT] = lrint(1000 * (sin(v * 1e6) + pow(v, 0.25) + erf(v / 50) + log1p(v) + fmod(v * 1e9, 7.0)));
}

KERNEL(early_exit) {
  __shared__ int staged[64];
  y[AT] = -1;
  if (threadIdx.x >= 20) return;
  staged[threadIdx.x] = x[AT];
  __syncthreads();
  y[AT] = staged[19 - threadIdx.x];
}

// The first warp produces, and the second consumes.
KERNEL(named_barriers) {
  __shared__ int staged[32];
  if (threadIdx.x < 32) {
    y[AT] = staged[threadIdx.x] = x[AT];
    asm volatile("bar.arrive 3, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 3, 64;" ::: "memory");
    y[AT] = staged[threadIdx.x - 32];
  }
}

__device__ void add_under_lock(int* lock, volatile int* total, int value) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total = *total + value;
  __threadfence();
  atomicExch(lock, 0);
}

KERNEL(shared_lock) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  add_under_lock(&lock, &total, x[AT]);
  __syncthreads();
  y[AT] = total;
}

// With a barrier of its own making, for which all blocks must be resident at once.
__device__ int grid_lock, grid_total, arrived;
KERNEL(global_lock) {
  add_under_lock(&grid_lock, &grid_total, x[AT]);
  atomicAdd(&arrived, 1);
  for (unsigned pause = 1; *static_cast<volatile int*>(&arrived) < 256; ++pause) __nanosleep(pause % 64);
  y[AT] = *static_cast<volatile int*>(&grid_total);
}

// Its atomics change memory even while it waits.
KERNEL(exchange_lock) {
  __shared__ int owner, total;
  if (threadIdx.x == 0) owner = total = 0;
  __syncthreads();
  while (atomicExch(&owner, threadIdx.x + 1) != 0) {
  }
  atomicAdd(&total, x[AT]);
  atomicExch(&owner, 0);
  __syncthreads();
  y[AT] = total;
}

// The compiler makes each sum one load of four elements.
KERNEL(widened_loads) {
  __shared__ __align__(16) int three[3];
  __shared__ int4 points[64];
  if (threadIdx.x < 3) three[threadIdx.x] = x[threadIdx.x];
  points[threadIdx.x] = {x[AT], 1, 2, 0};
  __syncthreads();
  const int4& other = points[threadIdx.x ^ 32];
  points[threadIdx.x].w = other.x + other.y + other.z + three[0] + three[1] + three[2];
  __syncthreads();
  y[AT] = points[threadIdx.x ^ 1].w;
}

KERNEL(timers) {
  const long long start = clock64();
  while (clock64() - start < 5000) {
  }
  y[AT] = clock64() > start;
}
