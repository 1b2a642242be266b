#include "device/hip/hip_device.hpp"

#include <unistd.h>

#include "device/hip/hip_stopwatch.hpp"
#include "device/memory_pool.hpp"
#include "support/error.hpp"

namespace cubin::device::hip {
namespace {

constexpr const char* kCannotQuery = "cannot query the GPU";

image::Architecture architecture_of(int ordinal) {
  alignas(std::max_align_t) std::array<char, kPropertiesRoom> properties{};
  check(runtime().get_properties(properties.data(), ordinal), kCannotQuery);
  const std::string_view name = &properties.at(runtime().architecture_offset);
  const std::optional<image::Architecture> architecture = image::Architecture::parse_amd(name);
  if (!architecture) unsupported("hip:{} calls its architecture `{}`, which is not one that is known", ordinal, name);
  return *architecture;
}

class HipAllocator final : public Allocator {
 public:
  std::optional<Address> acquire(MemoryKind kind, std::uint64_t size) override {
    void* pointer = nullptr;
    const Status status =
        kind == MemoryKind::pinned ? runtime().hipHostMalloc(&pointer, size, 0) : runtime().hipMalloc(&pointer, size);
    if (status == Status::hipErrorOutOfMemory) return std::nullopt;
    check(status, "cannot allocate memory");
    return reinterpret_cast<Address>(pointer);
  }

  void release(MemoryKind kind, Address address) noexcept override {
    (kind == MemoryKind::pinned ? runtime().hipHostFree : runtime().hipFree)(pointer_at(address));
  }

  Amounts amounts() override {
    Amounts amounts;
    check(runtime().hipMemGetInfo(&amounts.free, &amounts.total), kCannotQuery);
    return amounts;
  }
};

class HipKernel final : public Kernel {
 public:
  HipKernel(FunctionHandle function, StreamHandle stream) : function_(function), stream_(stream) {}

  // A priority is only a hint, and HIP has none for a launch.
  void launch(LaunchConfig config, std::span<void*> arguments) override {
    const auto call = [&](auto function, auto... extra) {
      const Dim3 grid = config.grid;
      const Dim3 block = config.block;
      return function(function_, grid.x, grid.y, grid.z, block.x, block.y, block.z, config.shared_bytes, stream_,
                      arguments.data(), extra...);
    };
    check(config.cooperative ? call(runtime().hipModuleLaunchCooperativeKernel)
                             : call(runtime().hipModuleLaunchKernel, nullptr),
          "cannot launch the kernel");
  }

 private:
  FunctionHandle function_;
  StreamHandle stream_;
};

class HipModule final : public Module {
 public:
  // The code object alone is loaded: ROCm 5 does not read compressed bundles.
  HipModule(const image::Image& image, StreamHandle stream) : code_(image::unpack(image)), stream_(stream) {
    check(runtime().hipModuleLoadData(&handle_, code_.data()), "cannot load the code object");
  }
  ~HipModule() override { runtime().hipModuleUnload(handle_); }

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    FunctionHandle function = nullptr;
    check(runtime().hipModuleGetFunction(&function, handle_, symbol.c_str()), "cannot find the kernel " + symbol);
    return std::make_unique<HipKernel>(function, stream_);
  }

  Address address_of(const std::string& variable) override {
    void* pointer = nullptr;
    std::size_t size = 0;
    check(runtime().hipModuleGetGlobal(&pointer, &size, handle_, variable.c_str()), "cannot find " + variable);
    return reinterpret_cast<Address>(pointer);
  }

 private:
  Bytes code_;  // The runtime may go on reading it.
  StreamHandle stream_;
  ModuleHandle handle_ = nullptr;
};

class HipDevice final : public Device {
 public:
  explicit HipDevice(int ordinal) : properties_(query_properties(ordinal)) {
    check(runtime().hipSetDevice(ordinal), formatted("cannot use hip:{}", ordinal));
    check(runtime().hipStreamCreate(&stream_), "cannot create a stream");
  }
  ~HipDevice() override { runtime().hipStreamDestroy(stream_); }

  [[nodiscard]] const Properties& properties() const override { return properties_; }

  std::unique_ptr<Memory> allocate(const Allocation& wanted) override {
    if (wanted.guard_pages) unsupported("guard pages are not supported on AMD GPUs");
    if (wanted.address) unsupported("fixed addresses are not supported on AMD GPUs");
    return pool_.allocate(wanted);
  }

  std::span<std::uint8_t> staging() override { return pool_.staging(); }
  std::unique_ptr<Module> load(const image::Image& image) override {
    return std::make_unique<HipModule>(image, stream_);
  }

  Bytes encode(const TensorMap& /*map*/, Address /*buffer*/) override { unsupported("AMD GPUs have no TMA"); }

  std::unique_ptr<Texture> make_texture(const TextureDescription& /*description*/, ByteView /*texels*/) override {
    unsupported("textures are not supported on AMD GPUs");
  }

  void upload(Address destination, ByteView source) override {
    finish_copy(pointer_at(destination), source.data(), source.size(), "cannot copy to the GPU");
  }

  void download(std::span<std::uint8_t> destination, Address source) override {
    finish_copy(destination.data(), pointer_at(source), destination.size(), "cannot copy from the GPU");
  }

  void copy(Address destination, Address source, std::uint64_t size) override {
    queue_copy(pointer_at(destination), pointer_at(source), size, "cannot copy on the GPU");
  }

  // HIP has no memset of 8 bytes, so a pattern is written once, and then copied after itself.
  void fill(Address destination, ByteView pattern, std::uint64_t size) override {
    const auto set = [&](std::uint64_t offset, std::uint64_t count) {
      check(runtime().hipMemsetAsync(pointer_at(destination + offset), pattern[offset], count, stream_),
            "cannot fill memory on the GPU");
    };
    if (size == 0) return;
    if (pattern.size() == 1) return set(0, size);
    for (std::uint64_t offset = 0; offset < pattern.size(); ++offset) set(offset, 1);
    for (std::uint64_t done = pattern.size(); done < size; done *= 2)
      copy(destination + done, destination, std::min(done, size - done));
  }

  std::unique_ptr<Stopwatch> stopwatch() override { return make_stopwatch(*this, stream_); }

  // At a bad access, most releases end the process instead. The supervisor then reports the fault.
  void synchronize() override {
    try {
      check(runtime().hipStreamSynchronize(stream_), "the GPU stopped it");
    } catch (const Error& error) {  // Whatever the status, the kernel did not finish.
      throw Error(ErrorKind::fault, error.what());
    }
  }

 private:
  void queue_copy(void* destination, const void* source, std::size_t size, std::string_view failed_action) {
    if (size != 0)
      check(runtime().hipMemcpyAsync(destination, source, size, Direction::hipMemcpyDefault, stream_), failed_action);
  }

  void finish_copy(void* destination, const void* source, std::size_t size, std::string_view failed_action) {
    queue_copy(destination, source, size, failed_action);
    check(runtime().hipStreamSynchronize(stream_), failed_action);
  }

  Properties properties_;
  StreamHandle stream_ = nullptr;
  MemoryPool pool_{std::make_unique<HipAllocator>()};
};

}  // namespace

bool has_driver() { return ::access("/dev/kfd", F_OK) == 0 && is_installed(); }

int count_devices() {
  int count = 0;
  check(runtime().hipGetDeviceCount(&count), "cannot count the AMD GPUs");
  return count;
}

Properties query_properties(int ordinal) {
  using enum Attribute;
  if (const int count = count_devices(); ordinal >= count)
    unsupported("there is no hip:{}: the runtime sees {}", ordinal, counted(static_cast<std::uint64_t>(count), "GPU"));
  const auto attribute = [ordinal](Attribute which) {
    int value = 0;
    check(runtime().hipDeviceGetAttribute(&value, which, ordinal), kCannotQuery);
    return static_cast<std::uint32_t>(value);
  };
  std::array<char, 256> name{};
  check(runtime().hipDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, ordinal), kCannotQuery);

  Properties properties = architecture_properties(architecture_of(ordinal));
  properties.id = formatted("hip:{}", ordinal);
  if (name.front() != 0) properties.name = name.data();  // It has none without libdrm's list of names.
  properties.description = formatted("{}, {}", properties.name, properties.architecture.text());
  properties.multiprocessors = attribute(hipDeviceAttributeMultiprocessorCount);
  properties.max_shared_bytes = attribute(hipDeviceAttributeMaxSharedMemoryPerBlock);
  properties.has_cooperative_launch =
      runtime().hipModuleLaunchCooperativeKernel != nullptr && attribute(hipDeviceAttributeCooperativeLaunch) != 0;
  properties.max_resident_threads = properties.max_resident_blocks =
      properties.multiprocessors * attribute(hipDeviceAttributeMaxThreadsPerMultiProcessor);
  properties.max_block_threads = attribute(hipDeviceAttributeMaxThreadsPerBlock);
  properties.max_block = {attribute(hipDeviceAttributeMaxBlockDimX), attribute(hipDeviceAttributeMaxBlockDimY),
                          attribute(hipDeviceAttributeMaxBlockDimZ)};
  properties.max_grid = {attribute(hipDeviceAttributeMaxGridDimX), attribute(hipDeviceAttributeMaxGridDimY),
                         attribute(hipDeviceAttributeMaxGridDimZ)};
  return properties;
}

std::uint64_t memory_bytes(int ordinal) {
  std::size_t bytes = 0;
  check(runtime().hipDeviceTotalMem(&bytes, ordinal), kCannotQuery);
  return bytes;
}

std::unique_ptr<Device> open_device(int ordinal) { return std::make_unique<HipDevice>(ordinal); }

}  // namespace cubin::device::hip
