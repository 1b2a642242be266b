#include <memory_resource>

#include "c_api/status.hpp"
#include "cubin/launcher.hpp"
#include "launcher/context.hpp"

struct cubin_module {
  cubin::Module module;
};

struct cubin_kernel {
  cubin::Kernel kernel;
};

namespace {

using cubin::c_api::create;
using cubin::c_api::guarded;
using cubin::c_api::required;

cubin::Dim3 from_c(const cubin_dim3& sizes) { return {sizes.x, sizes.y, sizes.z}; }

cubin_dim3 to_c(const std::optional<cubin::Dim3>& sizes) {
  return sizes ? cubin_dim3{sizes->x, sizes->y, sizes->z} : cubin_dim3{};
}

cubin::LaunchConfig from_c(const cubin_launch_config& given) {
  cubin::LaunchConfig config{from_c(given.grid), from_c(given.block), given.shared_bytes, given.stream};
  if (given.cluster.x != 0 || given.cluster.y != 0 || given.cluster.z != 0) config.cluster = from_c(given.cluster);
  config.cooperative = given.cooperative != 0;
  config.dependent = given.dependent != 0;
  if (given.has_priority != 0) config.priority = given.priority;
  return config;
}

}  // namespace

cubin_status cubin_device_count(int* count) {
  return guarded([&] { *required(count, "count") = cubin::device_count(); });
}

cubin_status cubin_device_get_info(int ordinal, cubin_device_info* info) {
  return guarded([&] {
    required(info, "info");
    const cubin::DeviceInfo found = cubin::device_info(ordinal);
    *info = {{}, {}, found.multiprocessors, found.max_shared_bytes, found.memory_bytes};
    found.name.copy(info->name, sizeof info->name - 1);
    found.architecture().copy(info->architecture, sizeof info->architecture - 1);
  });
}

cubin_status cubin_device_get_current(int* ordinal) {
  return guarded([&] { *required(ordinal, "ordinal") = cubin::current_device(); });
}

cubin_status cubin_device_set_current(int ordinal) {
  return guarded([&] { cubin::detail::use_primary_context(ordinal); });
}

cubin_status cubin_module_load(const void* image, size_t size, cubin_module** module) {
  return create(module, "module", [&] { return cubin::Module(required(image, "image"), size); });
}

cubin_status cubin_module_load_file(const char* path, cubin_module** module) {
  return create(module, "module", [&] { return cubin::Module::from_file(required(path, "path")); });
}

void cubin_module_destroy(cubin_module* module) { delete module; }

cubin_status cubin_module_get_variable(const cubin_module* module, const char* symbol, uint64_t* address,
                                       size_t* size) {
  return guarded([&] {
    const cubin::Global variable = required(module, "module")->module.global(required(symbol, "symbol"));
    if (address != nullptr) *address = variable.address;
    if (size != nullptr) *size = variable.size;
  });
}

cubin_status cubin_module_find_kernel(const cubin_module* module, const char* name, cubin_kernel** kernel) {
  return create(kernel, "kernel", [&] { return required(module, "module")->module.kernel(required(name, "name")); });
}

void cubin_kernel_destroy(cubin_kernel* kernel) { delete kernel; }

const char* cubin_kernel_symbol(const cubin_kernel* kernel) {
  return kernel != nullptr ? kernel->kernel.name().c_str() : nullptr;
}

cubin_status cubin_kernel_launch(const cubin_kernel* kernel, const cubin_launch_config* config,
                                 const cubin_argument* arguments, size_t count) {
  return guarded([&] {
    if (count != 0) required(arguments, "arguments");
    std::array<std::byte, 1024> stack;  // Up to 64 arguments need no allocation.
    std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
    std::pmr::vector<void*> values(count, &memory);
    std::pmr::vector<std::size_t> sizes(count, &memory);
    for (std::size_t index = 0; index < count; ++index) {
      if (arguments[index].value == nullptr) cubin::refuse("the `value` of argument {} is null", index + 1);
      values[index] = const_cast<void*>(arguments[index].value);
      sizes[index] = arguments[index].size;
    }
    required(kernel, "kernel")
        ->kernel.launch_checked(from_c(*required(config, "config")), values.data(), sizes.data(), count);
  });
}

cubin_status cubin_kernel_get_attributes(const cubin_kernel* kernel, cubin_kernel_attributes* attributes) {
  return guarded([&] {
    const cubin::KernelAttributes found = required(kernel, "kernel")->kernel.attributes();
    *required(attributes, "attributes") = {
        found.registers,         found.local_bytes, found.static_shared_bytes,  found.max_dynamic_shared_bytes,
        found.max_block_threads, found.sm,          to_c(found.required_block), to_c(found.required_cluster)};
  });
}

cubin_status cubin_kernel_get_parameters(const cubin_kernel* kernel, const size_t** sizes, size_t* count) {
  return guarded([&] {
    const auto& found = required(kernel, "kernel")->kernel.parameter_sizes();
    if (!found) cubin::unsupported("a driver before CUDA 12.4 does not report a kernel's parameters");
    *required(sizes, "sizes") = found->data();
    *required(count, "count") = found->size();
  });
}

cubin_status cubin_kernel_get_occupancy(const cubin_kernel* kernel, const cubin_launch_config* config,
                                        unsigned* blocks_per_multiprocessor, unsigned* blocks) {
  return guarded([&] {
    const cubin::Occupancy found = required(kernel, "kernel")->kernel.occupancy(from_c(*required(config, "config")));
    if (blocks_per_multiprocessor != nullptr) *blocks_per_multiprocessor = found.blocks_per_multiprocessor;
    if (blocks != nullptr) *blocks = found.blocks;
  });
}
