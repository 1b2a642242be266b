// The kernel is compiled when the program first runs, for the GPU that it finds. Later runs take it from the cache.
#include <cubin/compiler.hpp>
#include <cubin/launcher.hpp>

#include "../sample.hpp"

constexpr const char* kSource = R"(
template <typename T, int kStep>
__global__ void add(T* values, int64_t count) {
  if (threadIdx.x < count) values[threadIdx.x] += kStep;
})";

int main() {
  return run_sample([](const GpuArray& x) {
    const std::string name = "add<float, 1>";
    const auto output = cubin::compiler::compile({kSource, "add.cu", cubin::device_info().architecture(), {}, {name}});
    const cubin::Module module(output.image().data(), output.image().size());
    module.kernel(output.symbols.at(name)).launch({1, 256}, x.data(), x.size());
    check(cudaDeviceSynchronize());  // Before the code is unloaded.
  });
}
