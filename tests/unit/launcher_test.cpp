// These need a GPU, and use the library as an application does: beside the CUDA runtime.
#include "cubin/launcher.hpp"

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <fstream>
#include <thread>

namespace {

cubin::Module load(const std::string& name) {
  std::ifstream file("cases/images/" + name, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  return {bytes.data(), bytes.size()};
}

/// One float on the GPU.
class Cell {
 public:
  explicit Cell(float value) {
    REQUIRE(cudaMalloc(&pointer_, sizeof value) == cudaSuccess);
    REQUIRE(cudaMemcpy(pointer_, &value, sizeof value, cudaMemcpyHostToDevice) == cudaSuccess);
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() { cudaFree(pointer_); }

  [[nodiscard]] void* pointer() const { return pointer_; }
  [[nodiscard]] float value() const {
    float value = 0;
    REQUIRE(cudaMemcpy(&value, pointer_, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess);
    return value;
  }

 private:
  void* pointer_ = nullptr;
};

TEST_CASE("kernels launch from fatbins and from PTX") {
  for (const char* name : {"basic.fatbin", "basic.lz4.fatbin", "basic.ptx"}) {
    const cubin::Module module = load(name);
    const Cell cell(5);
    module.kernel("add_one").launch({1, 32}, cell.pointer(), cell.pointer(), 1LL);
    module.kernel("mul_two").launch({1, 32}, cell.pointer(), cell.pointer(), 1LL);
    module.kernel("nothing").launch({});
    CHECK(cell.value() == 12);
  }
}

TEST_CASE("a kernel outlives its module, and launches from a thread that has no context") {
  const cubin::Kernel kernel = load("basic.fatbin").kernel("add_one");
  const Cell cell(1);
  std::thread([&] { kernel.launch({1, 1}, cell.pointer(), cell.pointer(), 1LL); }).join();
  CHECK(cell.value() == 2);
}

TEST_CASE("wrong arguments and too much shared memory are refused before the launch") {
  const cubin::Kernel kernel = load("basic.fatbin").kernel("add_one");
  CHECK_THROWS_WITH(kernel.launch({}, nullptr, nullptr), "add_one takes 3 arguments, but got 2");
  CHECK_THROWS_WITH(kernel.launch({}, nullptr, nullptr, 0),
                    "argument 3 of add_one has 4 bytes, but the kernel takes 8");
  CHECK_NOTHROW(kernel.launch({1, 1, 60'000}, nullptr, nullptr, 0LL));
  CHECK_THROWS_AS(kernel.launch({1, 1, 1'000'000}, nullptr, nullptr, 0LL), cubin::Error);
}

TEST_CASE("driver errors carry their name and number, and the PTX compiler's log") {
  const auto message_of = [](const auto& work) -> std::string {
    try {
      work();
    } catch (const cubin::CudaError& error) {
      return error.what();
    }
    return "no error";
  };
  CHECK(message_of([] { return load("basic.fatbin").kernel("absent"); }).find("absent: CUDA_ERROR_NOT_FOUND (500)") !=
        std::string::npos);
  const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { frobnicate; }";
  CHECK(message_of([&] { cubin::Module(ptx.data(), ptx.size()).kernel("k").preload(); }).find("frobnicate") !=
        std::string::npos);
}

}  // namespace
