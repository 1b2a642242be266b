// A program to capture. Each argument names a scenario, which launches kernels and prints a sum of their results.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace cg = cooperative_groups;

constexpr int kCount = 256;

__global__ void axpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template <typename T>
__global__ void scale(const T* x, T* y, T factor) {
  y[threadIdx.x] = factor * x[threadIdx.x];
}

__global__ void add(const float* x, const float* y, float* z) { z[threadIdx.x] = x[threadIdx.x] + y[threadIdx.x]; }

__global__ void clear(int* x) { x[threadIdx.x] = 0; }

__global__ void nothing(const float* /*x*/) {}

struct Views {
  int count;
  const float* in;
  const float* unused;
  float* out;
};

__global__ void in_struct(Views views) { views.out[threadIdx.x] = views.in[threadIdx.x] + views.count; }

struct __attribute__((packed)) Packed {
  char offset;
  const float* in;
  float* out;
};

__global__ void in_packed(Packed packed) { packed.out[threadIdx.x] = packed.in[threadIdx.x] + packed.offset; }

__global__ void from_one(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x + 1]; }

__global__ void in_range(const float* begin, const float* end, float* y) {
  if (begin + threadIdx.x < end) y[threadIdx.x] = static_cast<float>(end - begin) * begin[threadIdx.x];
}

__global__ void in_table(float* const* rows) { rows[2][threadIdx.x] = rows[0][threadIdx.x] - rows[1][threadIdx.x]; }

struct Node {
  Node* next;
  long value;
};

__global__ void reverse(Node* node, Node** head) {
  for (*head = nullptr; node != nullptr;) {
    Node* const next = node->next;
    node->next = *head;
    *head = node;
    node = next;
  }
}

/// The pointer is given once plainly, and once with its bits inverted.
__global__ void disguised(const float* /*x*/, std::uintptr_t inverted, float* y) {
  y[threadIdx.x] = reinterpret_cast<const float*>(~inverted)[threadIdx.x];
}

__constant__ float weights[4];
__device__ const float* source;
__device__ int calls = 5;
__device__ int untouched[3] = {1, 2, 3};

__global__ void with_variables(float* y) {
  y[threadIdx.x] = weights[threadIdx.x % 4] * source[threadIdx.x] + untouched[threadIdx.x % 3];
  if (threadIdx.x == 0) ++calls;
}

__global__ void fetch(cudaTextureObject_t texture, size_t step, float* y) {
  y[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x * step);
}

__global__ void sample(cudaTextureObject_t texture, float* y) {
  y[threadIdx.x] = tex2D<float>(texture, threadIdx.x / 128.0f, threadIdx.x / 64.0f);
}

__global__ void in_cluster(const float* x, float* y) {
  __shared__ float own[32];
  const cg::cluster_group cluster = cg::this_cluster();
  own[threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];
  cluster.sync();
  y[blockIdx.x * 32 + threadIdx.x] = cluster.map_shared_rank(own, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync();
}

__global__ void cooperate(float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] *= 2;
  cg::this_grid().sync();
  y[i] = x[kCount - 1 - i];
}

__global__ void depend(const float* x, float* y) {
  cudaGridDependencySynchronize();
  y[threadIdx.x] = -x[threadIdx.x];
}

/// Copies the 8 x 8 tile at row 4 and column 8.
__global__ void load_tile(const __grid_constant__ CUtensorMap map, float* y) {
  __shared__ alignas(128) float tile[64];
  __shared__ std::uint64_t barrier;
  const auto shared = [](const void* pointer) { return static_cast<unsigned>(__cvta_generic_to_shared(pointer)); };
  asm volatile(
      "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {8, 4}], [%0];"
      "{ .reg .pred done; WAIT: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra WAIT; }" ::"r"(
          shared(&barrier)),
      "r"(shared(tile)), "l"(&map)
      : "memory");
  for (int i = 0; i < 64; ++i) y[i] = tile[i];
}

__global__ void sum_atomically(float* sums) {
  atomicAdd(&sums[threadIdx.x % 32], 1.0f / (1 + (blockIdx.x * blockDim.x + threadIdx.x) % 977));
}

__global__ void take_slots(int* count, int* slots) {
  slots[atomicAdd(count, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void read_clock(long long* time) { asm volatile("mov.u64 %0, %globaltimer;" : "=l"(*time)); }

__global__ void gather(const float* x, const int* indexes, float* y) {
  y[threadIdx.x] = x[indexes[threadIdx.x]];  // The line that faults.
}

__global__ void stall(long long nanoseconds, int* done) {
  const auto now = [] {
    long long time;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(time));
    return time;
  };
  for (const long long start = now(); now() - start < nanoseconds;) {
  }
  *done = 1;
}

__global__ void classify(const float* x, int* is_large, int* order) {
  is_large[threadIdx.x] = x[threadIdx.x] > 9 ? 1 : 0;
  order[threadIdx.x] = kCount - threadIdx.x;
}

struct Keyed {
  int key;
  float value;
};

__global__ void pair_up(const float* x, Keyed* pairs) { pairs[threadIdx.x] = {int(threadIdx.x), x[threadIdx.x]}; }

struct Strided {
  long stride;
  float* out;
};

__global__ void count_up(Strided strided) { strided.out[threadIdx.x * strided.stride] = threadIdx.x + 1; }

__global__ void timed_range(const float* begin, const float* end, float* y, long long* time) {
  y[threadIdx.x] = static_cast<float>(end - begin) * begin[threadIdx.x];
  if (threadIdx.x == 0) asm volatile("mov.u64 %0, %globaltimer;" : "=l"(*time));
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("%s\n", cudaGetErrorName(error));
  std::exit(7);
}

template <typename T>
T* upload(const std::vector<T>& values) {
  T* pointer = nullptr;
  check(cudaMalloc(&pointer, values.size() * sizeof(T)));
  check(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return pointer;
}

template <typename T = float>
std::vector<T> ramp(T first, int count = kCount) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + T(i) / 8;
  return values;
}

float* input(float first = 1, int count = kCount) { return upload(ramp(first, count)); }

/// Data that no capture may hold.
float* secret(int count = kCount) { return upload(std::vector<float>(count, 1234.5678f)); }

void print_sum(const float* pointer, int count = kCount) {
  std::vector<float> values(count);
  check(cudaMemcpy(values.data(), pointer, count * sizeof(float), cudaMemcpyDefault));
  double sum = 0;
  for (const float value : values) sum += value;
  std::printf("%.3f\n", sum);
}

void plain() {
  float* const x = input();
  float* const y = input(2);
  for (int step = 1; step <= 3; ++step) axpy<<<2, 128>>>(0.5f * step, x, y, kCount);
  scale<<<1, kCount>>>(upload(ramp(3.0)), upload(std::vector<double>(kCount)), 0.1);
  float* const z = secret();
  scale<<<1, kCount>>>(y, z, 3.0f);
  print_sum(z);
}

/// Launches that change no byte.
void unchanged() {
  float* const x = input();
  float* const z = secret();
  scale<<<1, kCount>>>(x, z, 2.0f);
  add<<<1, kCount>>>(x, x, z);
  clear<<<1, kCount>>>(upload(std::vector<int>(kCount)));
  nothing<<<1, 1>>>(x);
  print_sum(z);
}

/// Three arrays among other data, in one allocation.
void arena() {
  float* const block = secret(32 * kCount);
  check(cudaMemcpy(block + 2 * kCount, input(), kCount * sizeof(float), cudaMemcpyDefault));
  check(cudaMemcpy(block + 6 * kCount, input(5), kCount * sizeof(float), cudaMemcpyDefault));
  add<<<1, kCount>>>(block + 2 * kCount, block + 6 * kCount, block + 12 * kCount);
  print_sum(block + 12 * kCount);
}

/// One output has zeros over zeros, and the other its earlier values. The input is the start of a larger allocation.
void integers() {
  float* const x = secret(8 * kCount);
  check(cudaMemcpy(x, input(), kCount * sizeof(float), cudaMemcpyDefault));
  std::vector<int> order(kCount);
  for (int i = 0; i < kCount; ++i) order[i] = kCount - i;
  classify<<<1, kCount>>>(x, upload(std::vector<int>(kCount)), upload(order));
  pair_up<<<1, kCount>>>(x, upload(std::vector<Keyed>(kCount)));
}

void pointers() {
  float* const first = input();
  float* const second = input(2);
  float* const third = input(3);
  float* const y = secret();
  in_struct<<<1, kCount>>>({3, first, secret(), y});
  in_packed<<<1, kCount>>>({4, first, y});
  from_one<<<1, kCount>>>(second - 1, y);
  in_range<<<1, kCount>>>(second, second + kCount, y);
  in_table<<<1, kCount>>>(upload(std::vector<float*>{first, third, y}));
  disguised<<<1, kCount>>>(third, ~reinterpret_cast<std::uintptr_t>(third), y);
  Node* list = nullptr;
  for (long value = 0; value < 3; ++value) list = upload(std::vector<Node>{{list, value}});
  reverse<<<1, 1>>>(list, upload(std::vector<Node*>(1)));
  check(cudaMemcpyToSymbol(weights, ramp(2.0f, 4).data(), sizeof weights));
  check(cudaMemcpyToSymbol(source, &third, sizeof third));
  with_variables<<<1, kCount>>>(y);
  print_sum(y);
}

void textures() {
  float* const y = secret();
  cudaResourceDesc resource{};
  cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {input(), cudaCreateChannelDesc<float>(), kCount * sizeof(float)};
  check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  fetch<<<1, kCount>>>(texture, 1, y);

  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  resource = {};
  check(cudaMallocArray(&resource.res.array.array, &format, 32, 8));
  check(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, input(4), 128, 128, 8, cudaMemcpyDefault));
  sampler.addressMode[0] = cudaAddressModeMirror;
  sampler.filterMode = cudaFilterModeLinear;
  sampler.normalizedCoords = 1;
  check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  sample<<<1, kCount>>>(texture, y);
  print_sum(y);
}

/// A stride equals the handle of an unrelated texture, first while its array lives and then after it.
void stale_texture() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  const cudaTextureDesc sampler{};
  cudaResourceDesc resource{};
  cudaTextureObject_t texture = 0;
  check(cudaMallocArray(&resource.res.array.array, &format, 32, 8));
  check(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, secret(), 128, 128, 8, cudaMemcpyDefault));
  check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  count_up<<<1, kCount>>>({static_cast<long>(texture), input(0, kCount * texture)});
  check(cudaFreeArray(resource.res.array.array));
  std::vector<std::string> reused_heap;
  for (int i = 0; i < 4000; ++i) reused_heap.emplace_back(16 + i % 100 * 16, 'Z');
  count_up<<<1, kCount>>>({static_cast<long>(texture), input(0, kCount * texture)});
}

template <typename... Parameters, typename... Arguments>
void launch_with(cudaLaunchAttribute attribute, int grid, void (*kernel)(Parameters...), Arguments... arguments) {
  const cudaLaunchConfig_t config{dim3(grid), dim3(kCount / grid), 0, nullptr, &attribute, 1};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void attributes() {
  float* x = input();
  float* y = secret();
  launch_with({cudaLaunchAttributeClusterDimension, {}, {.clusterDim = {2, 1, 1}}}, 8, in_cluster, x, y);
  void* arguments[] = {&x, &y};
  check(cudaLaunchCooperativeKernel(cooperate, 4, 64, arguments));
  launch_with({cudaLaunchAttributeProgrammaticStreamSerialization, {}, {.programmaticStreamSerializationAllowed = 1}},
              1, depend, x, y);

  CUtensorMap map;
  const cuuint64_t shape[] = {16, 16};
  const cuuint64_t strides[] = {16 * sizeof(float)};
  const cuuint32_t box[] = {8, 8};
  const cuuint32_t steps[] = {1, 1};
  void* encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, x, shape, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  load_tile<<<1, 1>>>(map, y);
  print_sum(y);
}

/// With a temporary, a memset and a copy to the host. The second launch follows an update.
void graph() {
  float* const x = input();
  float* const y = input(2);
  float* const outside = input(3);
  std::vector<float> pageable(1);
  float* host = nullptr;
  check(cudaMallocHost(&host, kCount * sizeof(float)));
  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  const auto capture = [&](float factor, bool allocates) {
    cudaGraph_t captured = nullptr;
    float* temporary = outside;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    if (allocates) check(cudaMallocAsync(&temporary, kCount * sizeof(float), stream));
    if (allocates) nothing<<<1, 1, 0, other>>>(x);
    scale<<<1, kCount, 0, stream>>>(x, temporary, factor);
    check(cudaMemsetAsync(y + 8, 0, 64, stream));
    axpy<<<2, 128, 0, stream>>>(2, temporary, y, kCount);
    check(cudaMemcpyAsync(host, y + 4, 128 * sizeof(float), cudaMemcpyDefault, stream));
    if (!allocates) check(cudaMemcpyAsync(pageable.data(), y, sizeof(float), cudaMemcpyDefault, stream));
    if (allocates) check(cudaFreeAsync(temporary, stream));
    check(cudaStreamEndCapture(stream, &captured));
    return captured;
  };
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, capture(3, true)));
  check(cudaGraphLaunch(executable, stream));
  check(cudaGraphInstantiate(&executable, capture(4, false)));
  cudaGraphExecUpdateResultInfo result;
  check(cudaGraphExecUpdate(executable, capture(5, false), &result));
  check(cudaGraphLaunch(executable, stream));
  check(cudaStreamSynchronize(stream));
  print_sum(host, 128);
}

void nondeterministic() {
  constexpr int kBlocks = 1024;
  sum_atomically<<<kBlocks, kCount>>>(upload(std::vector<float>(32)));
  take_slots<<<kBlocks, 32>>>(upload(std::vector<int>(1)), upload(std::vector<int>(kBlocks * 32)));
  read_clock<<<1, 1>>>(upload(std::vector<long long>(1)));
  float* const x = input();
  input();  // The end pointer is within this.
  timed_range<<<1, kCount>>>(x, x + kCount, input(), upload(std::vector<long long>(1)));
}

void threads() {
  std::vector<float*> results(4);
  std::vector<std::thread> all;
  for (float*& y : results) {
    all.emplace_back([&y] {
      float* const x = input();
      y = input(2);
      for (int step = 0; step < 50; ++step) axpy<<<2, 128, 0, cudaStreamPerThread>>>(1, x, y, kCount);
      check(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : all) thread.join();
  for (const float* y : results) print_sum(y);
}

/// The third launch has a bad index.
void fault() {
  std::vector<int> indexes(kCount, 3);
  for (int step = 0; step < 4; ++step) {
    if (step == 2) indexes[17] = 2'000'000'000;
    gather<<<1, kCount>>>(input(), upload(indexes), input());
    check(cudaDeviceSynchronize());
  }
}

void slow() { stall<<<1, 1>>>(3'000'000'000, upload(std::vector<int>(1))); }

/// A reset ends a texture and its array, and a stride then equals its handle.
void reset() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  const cudaTextureDesc sampler{};
  cudaResourceDesc resource{};
  cudaTextureObject_t texture = 0;
  check(cudaMallocArray(&resource.res.array.array, &format, 32, 8));
  check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  count_up<<<1, kCount>>>({1, input()});
  check(cudaDeviceReset());
  std::vector<std::string> reused_heap;
  for (int i = 0; i < 4000; ++i) reused_heap.emplace_back(16 + i % 100 * 16, 'Z');
  count_up<<<1, kCount>>>({static_cast<long>(texture), input(0, kCount * texture)});
}

template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  check(static_cast<cudaError_t>(reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...)));
}

void deprecated() {
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(nothing)));
  call_driver("cuFuncSetBlockShape", function, 1, 1, 1);
  call_driver("cuParamSetSize", function, 8);
  call_driver("cuLaunchGrid", function, 1, 1);
}

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> scenarios{{"plain", plain},
                                                    {"integers", integers},
                                                    {"stale_texture", stale_texture},
                                                    {"unchanged", unchanged},
                                                    {"arena", arena},
                                                    {"pointers", pointers},
                                                    {"textures", textures},
                                                    {"attributes", attributes},
                                                    {"graph", graph},
                                                    {"nondeterministic", nondeterministic},
                                                    {"threads", threads},
                                                    {"fault", fault},
                                                    {"reset", reset},
                                                    {"deprecated", deprecated},
                                                    {"slow", slow}};
  for (int index = 1; index < count; ++index) scenarios.at(arguments[index])();
  check(cudaDeviceSynchronize());
}
