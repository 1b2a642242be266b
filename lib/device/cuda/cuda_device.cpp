#include "device/cuda/cuda_device.hpp"

#include <array>
#include <cstdlib>
#include <future>

#include "device/cuda/cuda_objects.hpp"
#include "device/cuda/fixed_addresses.hpp"
#include "device/cuda/shared_poison.hpp"
#include "device/memory_pool.hpp"
#include "launcher/context.hpp"
#include "support/error.hpp"
#include "support/shared_library.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

/// compute-sanitizer knows only the driver's allocations. A margin, or a larger block, would hide stray accesses.
bool is_under_sanitizer() { return std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") != nullptr; }

Properties query_properties(int ordinal) {
  const auto attribute = [ordinal](CUdevice_attribute which) { return detail::device_attribute(ordinal, which); };
  const DeviceInfo gpu = device_info(ordinal);
  const std::uint32_t multiprocessors = gpu.multiprocessors;
  return {.kind = "cuda",
          .id = formatted("cuda:{}", ordinal),
          .name = gpu.name,
          .description = formatted("{}, {}{}", gpu.name, gpu.architecture(),
                                   is_under_sanitizer() ? "; no guards under compute-sanitizer" : ""),
          .architecture = {gpu.sm},
          .multiprocessors = multiprocessors,
          .max_shared_bytes = gpu.max_shared_bytes,
          .has_clusters = attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
          .has_tensor_maps = gpu.sm >= 90,
          .checks_bounds = is_under_sanitizer(),
          .max_resident_threads = multiprocessors * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .max_resident_blocks = multiprocessors * attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)};
}

// With unified addressing, host and device pointers share one space, and the driver tells them apart.
CUdeviceptr unified(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

class CudaAllocator final : public Allocator {
 public:
  std::optional<Address> acquire(MemoryKind kind, std::uint64_t size) override {
    CUdeviceptr address = 0;
    void* pointer = nullptr;
    const CUresult result =
        kind == MemoryKind::pinned ? driver().cuMemAllocHost(&pointer, size) : driver().cuMemAlloc(&address, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
    check(result, "cannot allocate memory");
    return kind == MemoryKind::pinned ? unified(pointer) : address;
  }

  void release(MemoryKind kind, Address address) noexcept override {
    if (kind == MemoryKind::pinned) {
      driver().cuMemFreeHost(pointer_at(address));
    } else {
      driver().cuMemFree(address);
    }
  }

  Amounts amounts() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().cuMemGetInfo(&free, &total), "cannot query the GPU's memory");
    return {free, total};
  }
};

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const cubin::Kernel& kernel, CUstream stream, SharedPoison& shared_poison)
      : kernel_(kernel), stream_(stream), shared_poison_(shared_poison) {
    kernel_.preload();
  }

  void launch(LaunchConfig config, std::span<void*> arguments) override {
    config.stream = stream_;
    kernel_.launch_unchecked(config, arguments.data());
  }

  void poison_shared_memory(const LaunchConfig& config) override {
    if (config.shared_bytes != 0 || kernel_.attributes().static_shared_bytes != 0) shared_poison_.fill(stream_);
  }

 private:
  cubin::Kernel kernel_;
  CUstream stream_;
  SharedPoison& shared_poison_;
};

class CudaModule final : public Module {
 public:
  // The whole fatbin is loaded, as an application would load it: its entries carry options for the PTX compiler.
  CudaModule(const image::Image& image, CUstream stream, SharedPoison& shared_poison)
      : module_(image.container.data(), image.container.size()), stream_(stream), shared_poison_(shared_poison) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    return std::make_unique<CudaKernel>(module_.kernel(symbol), stream_, shared_poison_);
  }

  Address address_of(const std::string& variable) override { return module_.global(variable).address; }

 private:
  cubin::Module module_;
  CUstream stream_;
  SharedPoison& shared_poison_;
};

/// The context is made in the background, while the first case is planned and its source is compiled.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal)
      : ordinal_(ordinal),
        properties_(query_properties(ordinal)),
        context_(std::async(std::launch::async | std::launch::deferred, detail::use_primary_context, ordinal)) {}
  ~CudaDevice() override {
    if (stream_ != nullptr) driver().cuStreamDestroy(stream_);
  }

  [[nodiscard]] const Properties& properties() const override { return properties_; }

  std::unique_ptr<Memory> allocate(const Allocation& wanted) override {
    if (wanted.address) return fixed_addresses_.allocate(*wanted.address, wanted.size, ordinal_, stream());
    if (!wanted.guard_pages) return pool().allocate(wanted);
    const auto attempt = [&] {
      return allocate_between_guard_pages(wanted.size, *wanted.guard_pages, ordinal_, stream());
    };
    try {
      return attempt();
    } catch (const CudaError& error) {
      if (error.code() != CUDA_ERROR_OUT_OF_MEMORY) throw;
    }
    pool().release_idle();
    return attempt();
  }

  std::span<std::uint8_t> staging() override { return pool().staging(); }

  std::unique_ptr<Module> load(const image::Image& image) override {
    return std::make_unique<CudaModule>(image, stream(), shared_poison_);
  }

  void set_conditions(const Conditions& conditions) override { shared_poison_.select(conditions.poison); }

  Bytes encode(const TensorMap& map, Address buffer) override { return encode_cuda_tensor_map(map, buffer); }

  std::unique_ptr<Texture> make_texture(const TextureDescription& description, ByteView texels) override {
    stream();
    return make_cuda_texture(description, texels);
  }

  void upload(Address destination, ByteView source) override {
    if (!source.empty())
      check(driver().cuMemcpy(destination, unified(source.data()), source.size()), "cannot copy to the GPU");
  }

  void download(std::span<std::uint8_t> destination, Address source) override {
    if (destination.empty()) return;
    check(driver().cuMemcpy(unified(destination.data()), source, destination.size()), "cannot copy from the GPU");
  }

  void copy(Address destination, Address source, std::uint64_t size) override {
    if (size != 0) check(driver().cuMemcpyAsync(destination, source, size, stream()), "cannot copy on the GPU");
  }

  void fill(Address destination, ByteView pattern, std::uint64_t size) override {
    if (size == 0) return;
    const std::uint64_t count = size / pattern.size();
    const auto checked = [](CUresult result) { check(result, "cannot fill memory on the GPU"); };
    std::array<std::uint32_t, 2> words{};
    std::memcpy(words.data(), pattern.data(), pattern.size());
    switch (pattern.size()) {
      case 1: return checked(driver().cuMemsetD8Async(destination, pattern[0], count, stream()));
      case 2:
        return checked(driver().cuMemsetD16Async(destination, static_cast<std::uint16_t>(words[0]), count, stream()));
      case 4: return checked(driver().cuMemsetD32Async(destination, words[0], count, stream()));
      default: break;
    }
    // There is no wider memset, so each half is set as a column of an array with a row for each element.
    for (std::size_t half = 0; half < words.size(); ++half)
      checked(driver().cuMemsetD2D32Async(destination + 4 * half, sizeof words, words.at(half), 1, count, stream()));
  }

  std::unique_ptr<Stopwatch> stopwatch() override { return make_cuda_stopwatch(*this, ordinal_, stream()); }

  void synchronize() override {
    CUstream waited_for = stream();
    try {
      check(driver().cuStreamSynchronize(waited_for), "the GPU stopped it");
    } catch (const CudaError& error) {  // Whatever the code, known or not, the kernel did not finish.
      throw CudaError(ErrorKind::fault, error.what(), error.code());
    }
  }

  // After a fault, every call returns its code.
  bool has_met_illegal_address() override {
    return driver().cuStreamSynchronize(stream()) == CUDA_ERROR_ILLEGAL_ADDRESS;
  }

 private:
  /// Waits for the context.
  CUstream stream() {
    if (stream_ != nullptr) return stream_;
    context_.get();
    detail::use_primary_context(ordinal_);
    // Copies go to the legacy stream, with which a default stream is ordered.
    check(driver().cuStreamCreate(&stream_, CU_STREAM_DEFAULT), "cannot create a stream");
    return stream_;
  }

  MemoryPool& pool() {
    stream();
    return pool_;
  }

  int ordinal_;
  Properties properties_;
  std::shared_future<void> context_;
  CUstream stream_ = nullptr;
  MemoryPool pool_{std::make_unique<CudaAllocator>(), /*is_exact=*/properties_.checks_bounds};
  FixedAddresses fixed_addresses_;
  SharedPoison shared_poison_{properties_};
};

}  // namespace

bool has_cuda_driver() { return SharedLibrary::is_installed(detail::kDriverLibrary); }

std::unique_ptr<Device> open_cuda_device(int ordinal) {
  // One stream needs one hardware queue, and the driver starts sooner when it need not make eight.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", /*replace=*/0);
  return std::make_unique<CudaDevice>(ordinal);
}

}  // namespace cubin::device
