// What the samples need besides the launcher: memory on the GPU, and a verdict.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cubin/error.hpp>
#include <vector>

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw cubin::Error(cubin::ErrorKind::fault, cudaGetErrorString(result));
}

class GpuArray {
 public:
  explicit GpuArray(const std::vector<float>& values) : size_(values.size()) {
    check(cudaMalloc(&data_, size_ * sizeof(float)));
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(float), cudaMemcpyHostToDevice));
  }
  GpuArray(const GpuArray&) = delete;
  GpuArray& operator=(const GpuArray&) = delete;
  ~GpuArray() { cudaFree(data_); }

  [[nodiscard]] float* data() const { return static_cast<float*>(data_); }
  [[nodiscard]] long long size() const { return static_cast<long long>(size_); }

  [[nodiscard]] std::vector<float> values() const {
    std::vector<float> values(size_);
    check(cudaMemcpy(values.data(), data_, size_ * sizeof(float), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t size_;
  void* data_ = nullptr;
};

/// Gives {1, 2, 3} to `add_one`, which changes it in place. Returns 0 if that works, and 3 if this machine cannot try.
template <typename AddOne>
int run_sample(const AddOne& add_one) {
  try {
    int gpus = 0;
    if (const cudaError_t error = cudaGetDeviceCount(&gpus); error != cudaSuccess) {
      throw cubin::Error(cubin::ErrorKind::unsupported, std::string("no usable GPU: ") + cudaGetErrorString(error));
    }
    const GpuArray array({1, 2, 3});
    add_one(array);
    const std::vector<float> values = array.values();
    std::printf("add_one(1, 2, 3) = %g, %g, %g\n", values[0], values[1], values[2]);
    return values == std::vector<float>{2, 3, 4} ? 0 : 1;
  } catch (const cubin::Error& error) {
    std::printf("It cannot be launched: %s\n", error.what());
    return error.kind() == cubin::ErrorKind::unsupported ? 3 : 1;
  }
}
