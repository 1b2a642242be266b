#include "device/cpu/cpu_device.hpp"

#include "device/cpu/cpu_monitor.hpp"
#include "device/cpu/tensor_map.hpp"
#include "emulator/linker.hpp"
#include "support/error.hpp"

namespace cubin::device {
namespace {

/// What all of the device's objects share.
struct Machine {
  emulator::Memory memory;
  emulator::Textures textures;
  CpuMonitor monitor{memory};
  Conditions conditions;
  std::uint64_t launches = 0;  // Since a module was last loaded, so that no case depends on the ones before it.
};

class CpuMemory final : public Memory {
 public:
  CpuMemory(Machine& machine, const Allocation& wanted)
      : allocation_(machine.memory, {wanted.name, wanted.size, wanted.element_size}, wanted.address) {}

  [[nodiscard]] Address address() const override { return allocation_.address(); }

 private:
  emulator::Memory::Allocation allocation_;
};

class CpuTexture final : public Texture {
 public:
  CpuTexture(emulator::Textures& textures, const TextureDescription& description, ByteView texels)
      : textures_(textures), handle_(textures.empty() ? emulator::kFirstTextureHandle : textures.rbegin()->first + 1) {
    textures_.try_emplace(handle_, description, texels);
  }
  ~CpuTexture() override { textures_.erase(handle_); }

  [[nodiscard]] std::uint64_t handle() const override { return handle_; }

 private:
  emulator::Textures& textures_;
  std::uint64_t handle_;
};

class CpuKernel final : public Kernel {
 public:
  CpuKernel(Machine& machine, emulator::Module& module, const std::string& symbol)
      : machine_(machine), module_(module), program_(emulator::link_kernel(module, symbol)) {}

  void launch(LaunchConfig config, std::span<void*> arguments) override {
    emulator::Launch launch{module_,
                            program_,
                            machine_.textures,
                            {config.grid.x, config.grid.y, config.grid.z},
                            {config.block.x, config.block.y, config.block.z},
                            config.shared_bytes};
    for (std::size_t index = 0; const emulator::Slot& slot : program_.kernel_function().parameters) {
      launch.parameters.resize(slot.offset);
      append(launch.parameters, {static_cast<const std::uint8_t*>(arguments[index++]), slot.size});
    }
    set_cluster(launch, config);
    launch.cooperative = config.cooperative;
    launch.poison = machine_.conditions.poison;
    launch.seed = machine_.conditions.schedule;
    launch.number = machine_.launches++;
    machine_.monitor.run(std::move(launch));
  }

 private:
  /// As the driver does, this falls back on the size that the kernel was compiled with.
  void set_cluster(emulator::Launch& launch, const LaunchConfig& config) const {
    const auto& directives = module_.function_at(program_.kernel).directives;
    launch.has_explicit_cluster = config.cluster || directives.reqnctapercluster;
    if (directives.reqnctapercluster) launch.cluster = *directives.reqnctapercluster;
    if (config.cluster) launch.cluster = {config.cluster->x, config.cluster->y, config.cluster->z};
    if (!directives.blocksareclusters) return;
    for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) launch.grid[axis] *= launch.cluster[axis];
  }

  Machine& machine_;
  emulator::Module& module_;
  emulator::Program program_;
};

class CpuModule final : public Module {
 public:
  CpuModule(Machine& machine, const image::Image& image)
      : machine_(machine), module_(std::string(as_text(image::unpack(image))), machine.memory, image.may_be_linked) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    return std::make_unique<CpuKernel>(machine_, module_, symbol);
  }

  Address address_of(const std::string& variable) override {
    const std::optional<Address> address = module_.address_of(variable);
    if (!address) refuse("there is no variable {}", variable);
    return *address;
  }

 private:
  Machine& machine_;
  emulator::Module module_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::string_view reason) {
    properties_.kind = properties_.id = "cpu";
    properties_.name = "the CPU device";
    properties_.description =
        formatted("PTX interpreted as on sm_{}{}{}", properties_.architecture.sm, reason.empty() ? "" : "; ", reason);
    properties_.runs_only_ptx = true;
    properties_.checks_bounds = properties_.has_schedules = true;
    properties_.outruns_host = properties_.can_reuse_modules = false;
  }

  [[nodiscard]] const Properties& properties() const override { return properties_; }

  std::unique_ptr<Memory> allocate(const Allocation& wanted) override {
    return std::make_unique<CpuMemory>(machine_, wanted);
  }

  std::unique_ptr<Module> load(const image::Image& image) override {
    machine_.launches = 0;
    return std::make_unique<CpuModule>(machine_, image);
  }

  Monitor* monitor() override { return &machine_.monitor; }
  void set_conditions(const Conditions& conditions) override { machine_.conditions = conditions; }

  Bytes encode(const TensorMap& map, Address buffer) override { return encode_cpu_tensor_map(map, buffer); }

  std::unique_ptr<Texture> make_texture(const TextureDescription& description, ByteView texels) override {
    return std::make_unique<CpuTexture>(machine_.textures, description, texels);
  }

  void upload(Address destination, ByteView source) override {
    const auto [storage, offset] = place_of(destination, source.size());
    std::copy(source.begin(), source.end(), storage->values() + offset);
    storage->mark_written(offset, source.size());
  }

  void download(std::span<std::uint8_t> destination, Address source) override {
    const auto [storage, offset] = place_of(source, destination.size());
    std::copy_n(storage->values() + offset, destination.size(), destination.begin());
  }

  void copy(Address destination, Address source, std::uint64_t size) override {
    const auto [to, to_offset] = place_of(destination, size);
    const auto [from, from_offset] = place_of(source, size);
    to->copy(to_offset, *from, from_offset, size);
  }

  void fill(Address destination, ByteView pattern, std::uint64_t size) override {
    const auto [storage, offset] = place_of(destination, size);
    for (std::uint64_t done = 0; done < size; done += pattern.size())
      std::copy(pattern.begin(), pattern.end(), storage->values() + offset + done);
    storage->mark_written(offset, size);
  }

  std::span<std::uint8_t> staging() override {
    staging_.resize(kStagingBytes);
    return staging_;
  }

  std::unique_ptr<Stopwatch> stopwatch() override { unsupported("the CPU device cannot time kernels"); }

  void synchronize() override {}

 private:
  [[nodiscard]] std::pair<emulator::Storage*, std::uint64_t> place_of(Address address, std::uint64_t size) const {
    const emulator::Region& region = machine_.memory.region_with(address, size);
    return {region.storage, address - region.address};
  }

  Machine machine_;
  Properties properties_ = reference_properties();
  Bytes staging_;
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(std::string_view reason) { return std::make_unique<CpuDevice>(reason); }

}  // namespace cubin::device
