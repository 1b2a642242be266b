#include "device/cuda/cuda_device.hpp"

#include <cstdlib>

#include "device/cuda/cuda_stopwatch.hpp"
#include "device/cuda/tensor_map.hpp"
#include "launcher/context.hpp"
#include "support/error.hpp"
#include "support/shared_library.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

Properties query_properties(int ordinal) {
  const auto attribute = [ordinal](CUdevice_attribute which) { return detail::device_attribute(ordinal, which); };
  const DeviceInfo gpu = device_info(ordinal);
  const std::uint32_t multiprocessors = gpu.multiprocessors;
  return {.kind = "cuda",
          .id = formatted("cuda:{}", ordinal),
          .name = gpu.name,
          .description = formatted("{}, {}", gpu.name, gpu.architecture()),
          .sm = gpu.sm,
          .multiprocessors = multiprocessors,
          .max_shared_bytes = gpu.max_shared_bytes,
          .has_clusters = attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
          .has_tensor_maps = gpu.sm >= 90,
          .max_resident_threads = multiprocessors * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .max_resident_blocks = multiprocessors * attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)};
}

// With unified addressing, host and device pointers share one space, and the driver tells them apart.
CUdeviceptr unified(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

class DeviceMemory final : public Memory {
 public:
  explicit DeviceMemory(const Allocation& wanted) : margin_(wanted.margin) {
    const std::uint64_t size = wanted.size + 2 * margin_;
    const CUresult result = driver().cuMemAlloc(&address_, size);
    std::size_t free = 0;
    std::size_t total = 0;
    if (result == CUDA_ERROR_OUT_OF_MEMORY && driver().cuMemGetInfo(&free, &total) == CUDA_SUCCESS) {
      unsupported("the GPU has no room for {} bytes; {} of its {} are free", size, free, total);
    }
    check(result, "cannot allocate GPU memory");
  }
  ~DeviceMemory() override { driver().cuMemFree(address_); }

  [[nodiscard]] Address address() const override { return address_ + margin_; }

 private:
  std::uint64_t margin_;
  CUdeviceptr address_ = 0;
};

class PinnedMemory final : public Memory {
 public:
  explicit PinnedMemory(const Allocation& wanted) : margin_(wanted.margin) {
    check(driver().cuMemAllocHost(&pointer_, wanted.size + 2 * margin_), "cannot allocate pinned memory");
  }
  ~PinnedMemory() override { driver().cuMemFreeHost(pointer_); }

  [[nodiscard]] Address address() const override { return unified(pointer_) + margin_; }

 private:
  std::uint64_t margin_;
  void* pointer_ = nullptr;
};

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const cubin::Kernel& kernel, CUstream stream) : kernel_(kernel), stream_(stream) { kernel_.preload(); }

  void launch(LaunchConfig config, std::span<void*> arguments) override {
    config.stream = stream_;
    kernel_.launch_unchecked(config, arguments.data());
  }

 private:
  cubin::Kernel kernel_;
  CUstream stream_;
};

class CudaModule final : public Module {
 public:
  // The whole fatbin is loaded, as an application would load it: its entries carry options for the PTX compiler.
  CudaModule(const image::Image& image, CUstream stream)
      : module_(image.container.data(), image.container.size()), stream_(stream) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    return std::make_unique<CudaKernel>(module_.kernel(symbol), stream_);
  }

  Address address_of(const std::string& variable) override { return module_.global(variable).address; }

 private:
  cubin::Module module_;
  CUstream stream_;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : properties_(query_properties(ordinal)) {
    detail::use_primary_context(ordinal);
    // Copies go to the legacy stream, with which a default stream is ordered.
    check(driver().cuStreamCreate(&stream_, CU_STREAM_DEFAULT), "cannot create a stream");
  }
  ~CudaDevice() override { driver().cuStreamDestroy(stream_); }

  [[nodiscard]] const Properties& properties() const override { return properties_; }

  std::unique_ptr<Memory> allocate(const Allocation& wanted) override {
    // The driver carves small allocations from a block, and unmaps that with its last one. This keeps it between cases.
    if (!keepsake_) keepsake_.emplace(Allocation{.name = "", .size = 1});
    if (wanted.kind == MemoryKind::pinned) return std::make_unique<PinnedMemory>(wanted);
    return std::make_unique<DeviceMemory>(wanted);
  }

  std::unique_ptr<Module> load(const image::Image& image) override {
    return std::make_unique<CudaModule>(image, stream_);
  }

  Bytes encode(const TensorMap& map, Address buffer) override { return encode_cuda_tensor_map(map, buffer); }

  void upload(Address destination, ByteView source) override {
    if (!source.empty())
      check(driver().cuMemcpy(destination, unified(source.data()), source.size()), "cannot copy to the GPU");
  }

  void download(std::span<std::uint8_t> destination, Address source) override {
    if (destination.empty()) return;
    check(driver().cuMemcpy(unified(destination.data()), source, destination.size()), "cannot copy from the GPU");
  }

  std::unique_ptr<Stopwatch> stopwatch() override { return make_cuda_stopwatch(*this, current_device(), stream_); }

  void synchronize() override {
    try {
      check(driver().cuStreamSynchronize(stream_), "the GPU stopped it");
    } catch (const CudaError& error) {  // Whatever the code, known or not, the kernel did not finish.
      throw CudaError(ErrorKind::fault, error.what(), error.code());
    }
  }

 private:
  Properties properties_;
  CUstream stream_ = nullptr;
  std::optional<DeviceMemory> keepsake_;
};

}  // namespace

bool has_cuda_driver() { return SharedLibrary::is_installed(detail::kDriverLibrary); }

std::unique_ptr<Device> open_cuda_device(int ordinal) {
  // One stream needs one hardware queue, and the driver starts sooner when it need not make eight.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", /*replace=*/0);
  return std::make_unique<CudaDevice>(ordinal);
}

}  // namespace cubin::device
