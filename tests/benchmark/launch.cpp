// usage: launch-benchmark IMAGE
// Prints the nanoseconds that one launch of add_one costs the host, each way, and how often the library allocated.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cubin/launcher.hpp>
#include <functional>

namespace {

std::size_t allocations = 0;

// Found at run time, so that this builds and links where there is no driver.
#define CUBIN_DRIVER(function) \
  reinterpret_cast<decltype(&(function))>(::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), #function))

struct Way {
  const char* name;
  std::function<void()> launch_batch;
  std::vector<double> nanoseconds{};
  std::size_t allocations = 0;
};

constexpr int kBatch = 200;  // Well below the depth of the queue, so that the host never waits for the GPU.
constexpr int kRounds = 1001;

template <typename Launch>
Way way(const char* name, Launch launch) {
  return {name, [launch] {
            for (int count = 0; count < kBatch; ++count) launch();
          }};
}

void measure(const char* path) {
  const cubin::DeviceGuard guard(0);
  const cubin::Kernel kernel = cubin::Module::from_file(path, cubin::driver_api).kernel("add_one");
  CUstream stream = nullptr;
  CUfunction function = nullptr;
  CUBIN_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING);
  CUBIN_DRIVER(cuKernelGetFunction)(&function, kernel.handle());
  const auto bare = [stream, launch = CUBIN_DRIVER(cuLaunchKernel)](CUfunction handle) {
    float* pointer = nullptr;
    long long count = 0;
    std::array<void*, 3> arguments{&pointer, &pointer, &count};
    if (launch(handle, 1, 1, 1, 32, 1, 1, 0, stream, arguments.data(), nullptr) != CUDA_SUCCESS) std::abort();
  };

  std::vector<Way> ways{
      way("bare", [&] { bare(reinterpret_cast<CUfunction>(kernel.handle())); }),
      way("bare_function", [&] { bare(function); }),
      way("typed",
          [&] {
            kernel.launch({1, 32, 0, stream}, nullptr, nullptr, 0LL);
          }),
      way("typed_shared",
          [&] {
            kernel.launch({1, 32, 1024, stream}, nullptr, nullptr, 0LL);
          }),
  };
#ifdef CUBIN_LAUNCHER_RUNTIME
  const cubin::Kernel on_runtime = cubin::Module::from_file(path, cubin::runtime_api).kernel("add_one");
  ways.push_back(way("typed_runtime", [&] { on_runtime.launch({1, 32, 0, stream}, nullptr, nullptr, 0LL); }));
#endif

  const auto synchronize = CUBIN_DRIVER(cuStreamSynchronize);
  for (Way& each : ways) each.launch_batch();
  for (int round = 0; round < kRounds; ++round) {
    std::rotate(ways.begin(), ways.begin() + 1, ways.end());
    for (Way& each : ways) {
      if (synchronize(stream) != CUDA_SUCCESS) std::abort();
      const std::size_t before = allocations;
      const auto start = std::chrono::steady_clock::now();
      each.launch_batch();
      const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
      each.allocations += allocations - before;
      each.nanoseconds.push_back(elapsed.count() / kBatch);
    }
  }
  synchronize(stream);
  for (Way& each : ways) {
    std::sort(each.nanoseconds.begin(), each.nanoseconds.end());
    std::printf("%s %.1f %zu\n", each.name, each.nanoseconds[kRounds / 2], each.allocations);
  }
}

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

int main(int argc, char** argv) {
  try {
    if (argc == 2) measure(argv[1]);
    return argc == 2 ? 0 : 2;
  } catch (const cubin::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 3;
  }
}
