// These need a GPU, and use the library as an application does: beside the CUDA runtime. Each runs under both APIs, in
// one process.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <complex>
#include <cubin/dlpack.hpp>
#include <cubin/launcher.hpp>
#include <thread>

#include "../kernels/launcher_arguments.hpp"
#include "messages.hpp"
#include "test_kernels.h"

namespace {

using cubin::Kernel;
using cubin::Module;

cubin::Api each_api() {
  cubin::Api api = nullptr;
  SUBCASE("driver") { api = cubin::driver_api; }
#ifdef CUBIN_LAUNCHER_RUNTIME
  SUBCASE("runtime") { api = cubin::runtime_api; }
#endif
  return api;
}

Module load(const std::string& name, cubin::Api api) { return Module::from_file("cases/images/" + name, api); }

Module load_test_kernels() { return {test_kernels, test_kernels_size, each_api()}; }

bool has_clusters() { return cubin::device_info().sm >= 90; }

/// One value on the GPU.
template <typename T>
class Cell {
 public:
  explicit Cell(const T& value = {}) {
    REQUIRE(cudaMalloc(&pointer_, sizeof value) == cudaSuccess);
    REQUIRE(cudaMemcpy(pointer_, &value, sizeof value, cudaMemcpyHostToDevice) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() { cudaFree(pointer_); }

  [[nodiscard]] T* pointer() const { return static_cast<T*>(pointer_); }
  [[nodiscard]] T value() const {
    T value{};
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    REQUIRE(cudaMemcpy(&value, pointer_, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess);
    return value;
  }

 private:
  void* pointer_ = nullptr;
};

class Stream {
 public:
  Stream() { REQUIRE(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking) == cudaSuccess); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(handle_); }

  [[nodiscard]] cudaStream_t handle() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

TEST_CASE("(5 + 1) * 2 is 12, from fatbins and from PTX") {
  const cubin::Api api = each_api();
  for (const char* name : {"basic.fatbin", "basic.lz4.fatbin", "basic.ptx"}) {
    const Module module = load(name, api);
    const Cell<float> cell(5);
    module.kernel("add_one").launch({1, 32}, cell.pointer(), cell.pointer(), 1LL);
    float* pointer = cell.pointer();
    long long count = 1;
    std::array<void*, 3> arguments{&pointer, &pointer, &count};
    module.kernel("mul_two").launch_unchecked({dim3(1), dim3(32)}, arguments.data());
    module.kernel("nothing").launch({});
    CHECK(cell.value() == 12);
  }
}

TEST_CASE("every type of argument arrives") {
  const Cell<Echo> cell;
  const Kernel kernel = load_test_kernels().kernel("echo");
  kernel.launch({}, cell.pointer(), true, std::int8_t{-8}, std::int16_t{-1600}, -320'000, -(1LL << 60),
                std::uint8_t{200}, std::uint16_t{60'000}, 4'000'000'000U, ~0ULL, __float2half(1.5F),
                __float2bfloat16(-3.F), 0.1F, 0.1, std::complex<float>(1, 2), std::complex<double>(3, 0.3),
                Mixed{'m', 0.7, &cell});
  const Echo echo = cell.value();
  CHECK(echo.flag);
  CHECK(std::array{echo.i8, echo.i16, echo.i32, echo.i64} == std::array{-8LL, -1600LL, -320'000LL, -(1LL << 60)});
  CHECK(std::array{echo.u8, echo.u16, echo.u32, echo.u64} == std::array{200ULL, 60'000ULL, 4'000'000'000ULL, ~0ULL});
  CHECK(std::array{echo.f16, echo.bf16, echo.f32} == std::array{1.5F, -3.F, 0.1F});
  CHECK(std::array{echo.f64, echo.c64.real, echo.c64.imaginary, echo.c128.real, echo.c128.imaginary} ==
        std::array{0.1, 1., 2., 3., 0.3});
  CHECK((echo.mixed.letter == 'm' && echo.mixed.number == 0.7 && echo.mixed.pointer == &cell));
}

TEST_CASE("tensors are passed as their data") {
  const Cell<std::array<float, 2>> cell({0, 5});
  std::int64_t length = 1;
  DLManagedTensor managed{{cell.pointer(), {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, &length, nullptr, 4}, nullptr, nullptr};
  const Kernel kernel = load("basic.fatbin", each_api()).kernel("add_one");
  kernel.launch({}, managed.dl_tensor, &managed, cubin::element_count(managed.dl_tensor));
  CHECK(cell.value() == std::array<float, 2>{0, 6});
}

TEST_CASE("kernels are found by their C++ names, and variables by their symbols") {
  const Module module = load_test_kernels();
  const Cell<float> cell(1);
  const cubin::Global total = module.global("total");
  CHECK(total.size == sizeof(float));
  const float ten = 10;
  void* const variable = reinterpret_cast<void*>(total.address);  // NOLINT(performance-no-int-to-ptr)
  REQUIRE(cudaMemcpy(variable, &ten, 4, cudaMemcpyHostToDevice) == cudaSuccess);
  module.kernel("add_total").launch({}, cell.pointer());
  module.kernel("ops::add<float, 3>").launch({}, cell.pointer());
  CHECK(cell.value() == 14);
  CHECK_SAYS(module.kernel("absent"), "cannot find kernel absent", "(500)", "\n  bounded",
             "ops::add<float, 3u>(float*)");
  CHECK_SAYS(module.global("absent"), "cannot find variable absent");
}

TEST_CASE("a kernel outlives its module, and launches from threads that have no context") {
  const Kernel kernel = load("basic.fatbin", each_api()).kernel("add_one");
  const Cell<std::array<float, 8>> cell;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int index = 0; index < 8; ++index) {
    threads.emplace_back([&, value = cell.pointer()->data() + index] {
      for (int count = 0; count < 100; ++count) kernel.launch({1, 1, count % 2 * 60'000U}, value, value, 1LL);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::thread([&] { kernel.launch({1, 8}, cell.pointer(), cell.pointer(), 8LL); }).join();
  for (const float value : cell.value()) CHECK(value == 101);
}

TEST_CASE("shared memory is opted into, up to the limit less the static bytes") {
  const Kernel kernel = load_test_kernels().kernel("use_shared");
  const cubin::KernelAttributes attributes = kernel.attributes();
  CHECK(attributes.static_shared_bytes == 16384);
  CHECK(attributes.max_dynamic_shared_bytes == cubin::device_info().max_shared_bytes - 16384);
  for (const unsigned bytes : {1024U, 40'000U, attributes.max_dynamic_shared_bytes}) {
    const Cell<int> cell;
    kernel.launch({1, 1, bytes}, cell.pointer(), bytes);
    CHECK(cell.value() == 42);
  }
  CHECK_SAYS(kernel.launch({1, 1, attributes.max_dynamic_shared_bytes + 1}, nullptr, 0), "16384 static");
}

TEST_CASE("clusters of up to 16 blocks see each other's shared memory") {
  const Module module = load_test_kernels();
  if (!has_clusters()) {
    CHECK_SAYS(module.kernel("bounded").launch({2, 1, 0, nullptr, 2}), "has no clusters");
    return;
  }
  for (const unsigned size : {2U, 8U, 16U}) {
    const Cell<int> cell;
    module.kernel("cluster_sum").launch({2 * size, 1, 0, nullptr, size}, cell.pointer());
    CHECK(cell.value() == size * (size + 1) / 2);
  }
  const Cell<int> cell;
  module.kernel("cluster_sum_16").launch({16, 1}, cell.pointer());
  CHECK(cell.value() == 136);
  CHECK_SAYS(module.kernel("cluster_sum").launch({3, 1, 0, nullptr, 2}, nullptr), "multiple of the cluster");
  CHECK_SAYS(module.kernel("cluster_sum_16").launch({16, 1, 0, nullptr, 2}, nullptr),
             "compiled for a cluster of [16, 1, 1]");

  const Cell<float> value(5);
  const Stream stream;
  module.kernel("ops::add<float, 3>").launch({.stream = stream.handle(), .priority = -1}, value.pointer());
  module.kernel("double_when_ready").launch({.stream = stream.handle(), .dependent = true}, value.pointer());
  CHECK(value.value() == 16);
}

TEST_CASE("a cooperative launch works at the limit, and is refused just over it") {
  const Kernel kernel = load_test_kernels().kernel("count_blocks");
  for (const unsigned cluster : {1U, 4U, 16U}) {
    if (cluster > 1 && !has_clusters()) continue;
    INFO("cluster ", cluster);
    cubin::LaunchConfig config{.block = 256, .shared_bytes = 50'000, .cooperative = true};
    if (cluster > 1) config.cluster = cluster;
    const int limit = static_cast<int>(kernel.occupancy(config).blocks);
    const Cell<std::array<int, 2>> counts;
    config.grid = limit;
    kernel.launch(config, counts.pointer());
    CHECK(counts.value() == std::array{limit, limit});
    config.grid = limit + cluster;
    CHECK_SAYS(kernel.launch(config, counts.pointer()), "(720)", "at most " + std::to_string(limit));
  }
}

TEST_CASE("loading, opting in and launching work while a graph is captured") {
  const cubin::EmbeddedModule module(test_kernels, test_kernels_end, each_api());
  const Cell<float> sum(0);
  const Cell<int> shared;
  const Cell<std::array<int, 2>> counts;
  const Stream stream;
  REQUIRE(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  module.kernel("add_total").launch({1, 1, 0, stream.handle()}, sum.pointer());
  std::thread([&] { module.kernel("add_total").launch({1, 1, 0, stream.handle()}, sum.pointer()); }).join();
  module.kernel("use_shared").launch({1, 1, 40'000, stream.handle()}, shared.pointer(), 40'000);
  module.kernel("count_blocks").launch({.grid = 4, .stream = stream.handle(), .cooperative = true}, counts.pointer());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamEndCapture(stream.handle(), &graph) == cudaSuccess);
  CHECK(sum.value() == 0);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  for (int replay = 0; replay < 2; ++replay) REQUIRE(cudaGraphLaunch(executable, stream.handle()) == cudaSuccess);
  CHECK(sum.value() == 6);
  CHECK(shared.value() == 42);
  CHECK(counts.value()[0] == 8);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_CASE("mistakes in a launch are named") {
  const Module module = load_test_kernels();
  const Kernel kernel = module.kernel("use_shared");
  CHECK_THROWS_WITH(kernel.launch({}, nullptr), "use_shared takes 2 arguments, but got 1");
  CHECK_THROWS_WITH(kernel.launch({}, nullptr, 0LL), "argument 2 of use_shared has 8 bytes, but the kernel takes 4");
  const Kernel bounded = module.kernel("bounded");
  bounded.launch({1, 64});
  CHECK(bounded.best_block_size() == 64);
  CHECK_SAYS(bounded.launch({1, 65}), "at most 64 threads");
  CHECK_SAYS(bounded.launch({0, 1}), "No size may be 0");
  CHECK_SAYS(bounded.launch({(1LL << 32) + 1, 1}), "A grid may be at most");
  const Kernel fixed = load("triton/scaled_sum.ptx", cubin::driver_api).kernel("scaled_sum");
  CHECK_SAYS(fixed.launch({1, 64}, nullptr, nullptr, nullptr, 0.F, 0, nullptr, nullptr), "exactly [128, 1, 1]");
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

TEST_CASE("a failed load tells of the architectures, or gives the PTX compiler's log") {
  const cubin::Api api = each_api();
  const std::string sm = cubin::device_info().architecture();
  const std::string other = sm == "sm_100" ? "sm_90" : "sm_100a";
  CHECK_SAYS(load("basic." + other + ".cubin", api).kernel("nothing").launch({}), "There is " + other + " cubin in",
             "is " + sm);
  const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { frobnicate; }";
  CHECK_SAYS(Module(ptx.data(), ptx.size(), api).kernel("k").preload(), "(218)", "frobnicate");
}

TEST_CASE("a guard chooses the GPU for the runtime too") {
  const Kernel kernel = load("basic.fatbin", each_api()).kernel("add_one");
  for (int ordinal = 0; ordinal < cubin::device_count(); ++ordinal) {
    const cubin::DeviceGuard guard(ordinal);
    int current = -1;
    REQUIRE(cudaGetDevice(&current) == cudaSuccess);
    CHECK(current == ordinal);
    const Cell<float> cell(1);
    kernel.launch({1, 1, 60'000}, cell.pointer(), cell.pointer(), 1LL);
    CHECK(cell.value() == 2);
  }
}

}  // namespace
