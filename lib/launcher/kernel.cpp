#include "cubin/launcher.hpp"
#include "launcher/library.hpp"
#include "support/error.hpp"

namespace cubin {
namespace {

using detail::check;
using detail::driver;
using detail::KernelState;

constexpr unsigned kPortableClusterSize = 8;

CUdevice current_device() {
  CUdevice device = 0;
  check(driver().cuCtxGetDevice(&device), "cannot get the current GPU");
  return device;
}

unsigned attribute_of(const KernelState& kernel, CUfunction_attribute attribute, CUdevice device) {
  int value = 0;
  const CUresult result = driver().cuKernelGetAttribute(&value, attribute, kernel.handle, device);
  if (result != CUDA_SUCCESS) kernel.library->fail(result, formatted("cannot query kernel {}", kernel.name));
  return static_cast<unsigned>(value);
}

void allow_shared_memory(const KernelState& kernel, unsigned dynamic_bytes) {
  const CUdevice device = current_device();
  if (dynamic_bytes <= attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device)) return;

  const unsigned static_bytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device);
  const auto limit =
      static_cast<unsigned>(detail::device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  if (std::uint64_t{dynamic_bytes} + static_bytes > limit) {
    unsupported("cannot launch {}: it needs {} dynamic and {} static bytes of shared memory, but the GPU allows {}",
                kernel.name, dynamic_bytes, static_bytes, limit);
  }
  // All that there is, so that a launch from another thread can never lower the limit under this one.
  check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      static_cast<int>(limit - static_bytes), kernel.handle, device),
        "cannot raise the kernel's shared memory limit");
}

void allow_large_cluster(const KernelState& kernel) {
  check(driver().cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, kernel.handle,
                                      current_device()),
        "cannot allow clusters of more than 8 blocks");
}

CUresult submit(CUkernel kernel, const LaunchConfig& config, void** arguments) {
  auto* const function = reinterpret_cast<CUfunction>(kernel);  // The launch calls take either handle.
  const Dim3& grid = config.grid;
  const Dim3& block = config.block;
  if (!config.cluster && !config.cooperative && !config.dependent && !config.priority) {
    return driver().cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, config.shared_bytes,
                                   config.stream, arguments, nullptr);
  }

  std::array<CUlaunchAttribute, 4> attributes{};
  CUlaunchConfig extended{
      grid.x, grid.y, grid.z, block.x, block.y, block.z, config.shared_bytes, config.stream, attributes.data(), 0};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    CUlaunchAttribute& attribute = attributes.at(extended.numAttrs++);
    attribute.id = id;
    return attribute.value;
  };
  if (const auto& size = config.cluster)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {size->x, size->y, size->z};
  if (config.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (config.dependent)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  if (config.priority) add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *config.priority;
  return driver().cuLaunchKernelEx(&extended, function, arguments, nullptr);
}

/// The driver tells the number of parameters only by refusing the index after the last.
std::vector<std::size_t> query_parameter_sizes(const KernelState& kernel) {
  std::vector<std::size_t> sizes;
  for (;;) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result = driver().cuKernelGetParamInfo(kernel.handle, sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return sizes;
    if (result != CUDA_SUCCESS) kernel.library->fail(result, formatted("cannot query kernel {}", kernel.name));
    sizes.push_back(size);
  }
}

}  // namespace

void Kernel::launch_unchecked(const LaunchConfig& config, void** arguments) const {
  detail::ensure_context();
  if (config.shared_bytes != 0) allow_shared_memory(*state_, config.shared_bytes);
  if (config.cluster && config.cluster->volume() > kPortableClusterSize) allow_large_cluster(*state_);
  if (const CUresult result = submit(state_->handle, config, arguments); result != CUDA_SUCCESS) {
    const auto& [grid, block] = std::pair(config.grid, config.block);
    state_->library->fail(result, formatted("cannot launch {} with grid [{}, {}, {}] and block [{}, {}, {}]", name(),
                                            grid.x, grid.y, grid.z, block.x, block.y, block.z));
  }
}

void Kernel::check_arguments(const std::size_t* sizes, std::size_t count) const {
  if (driver().cuKernelGetParamInfo == nullptr) return;
  std::call_once(state_->parameters_queried, [this] {
    preload();
    state_->parameter_sizes = query_parameter_sizes(*state_);
  });
  const std::vector<std::size_t>& wanted = state_->parameter_sizes;
  if (count != wanted.size()) refuse("{} takes {}, but got {}", name(), counted(wanted.size(), "argument"), count);
  for (std::size_t index = 0; index < count; ++index) {
    if (sizes[index] != wanted[index]) {
      refuse("argument {} of {} has {}, but the kernel takes {}", index + 1, name(), counted(sizes[index], "byte"),
             wanted[index]);
    }
  }
}

void Kernel::preload() const {
  detail::ensure_context();
  CUfunction function = nullptr;
  const CUresult result = driver().cuKernelGetFunction(&function, state_->handle);
  if (result != CUDA_SUCCESS) state_->library->fail(result, formatted("cannot load kernel {}", name()));
}

const std::string& Kernel::name() const noexcept { return state_->name; }

CUkern_st* Kernel::handle() const noexcept { return state_->handle; }

}  // namespace cubin
