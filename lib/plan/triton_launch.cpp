#include "plan/triton_launch.hpp"

#include <utility>

#include "plan/triton_descriptor.hpp"

namespace cubin::plan {

std::optional<spec::TritonLaunch> triton_launch_for(const spec::Module& module, const image::Kernel& kernel,
                                                    Scope& scope) {
  if (!module.triton) return std::nullopt;
  const std::string path = scope.path(*module.triton);
  const Location& where = module.triton->where;
  spec::TritonLaunch triton = in_context(where.text(), [&] { return spec::read_triton_metadata(InputFile(path)); });
  if (!triton.kernel.empty() && triton.kernel != kernel.symbol) {
    refuse_at(where, "{} describes the kernel {}, not {}", path, triton.kernel, kernel.symbol);
  }
  const std::size_t hidden = triton.scratch.size();
  const auto is_pointer_sized = [](const image::Parameter& parameter) {
    return parameter.size == sizeof(device::Address);
  };
  if (kernel.parameters.size() < hidden ||
      !std::all_of(kernel.parameters.rbegin(), kernel.parameters.rbegin() + std::ssize(triton.scratch),
                   is_pointer_sized)) {
    refuse_at(where, "by {}, the kernel ends in {}, but it does not; they are from different builds", path,
              counted(hidden, "hidden pointer"));
  }
  return triton;
}

image::Kernel without_hidden_parameters(image::Kernel kernel, const spec::TritonLaunch& triton) {
  kernel.parameters.resize(kernel.parameters.size() - triton.scratch.size());
  return kernel;
}

spec::Launch with_triton_arguments(spec::Launch launch, const spec::TritonLaunch& triton, const image::Kernel& kernel,
                                   Scope& scope) {
  const std::vector<spec::Argument> given = std::exchange(launch.arguments.value, {});
  std::vector<spec::Argument>& passed = launch.arguments.value;
  std::size_t descriptors = 0;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Location& where = given[index].where;
    const auto* const descriptor = std::get_if<spec::Argument::Descriptor>(&given[index].value);
    if (descriptor == nullptr) {
      if (triton.is_passed.empty() || triton.is_passed[index]) passed.push_back(given[index]);
    } else if (triton.descriptors.empty()) {
      add_plain_descriptor(*descriptor, where, kernel, scope, passed);
    } else if (descriptors < triton.descriptors.size()) {
      add_tma_descriptor(*descriptor, where, triton.descriptors[descriptors++], scope, passed);
    } else {
      refuse_at(where, "by {}, the kernel has only {}", triton.path, counted(descriptors, "descriptor"));
    }
  }
  return launch;
}

void add_scratch(const spec::TritonLaunch& triton, std::uint64_t blocks, Launch& launch, std::vector<Buffer>& buffers,
                 std::map<std::string, std::size_t>& made) {
  constexpr std::uint64_t kBufferAlignment = 256;
  for (const auto& [name, bytes_per_block, alignment] : triton.scratch) {
    const auto argument = std::make_shared<Argument>(Argument{Bytes(sizeof(device::Address))});
    launch.arguments.push_back(argument);
    if (bytes_per_block == 0) continue;
    std::int64_t size = 0;
    if (__builtin_mul_overflow(blocks, bytes_per_block, &size) || alignment > kBufferAlignment) {
      unsupported_at(launch.where, "{} asks for {} bytes of {} a block, aligned to {}, which cannot be had",
                     triton.path, bytes_per_block, name, alignment);
    }
    const auto [entry, is_new] = made.try_emplace(name, buffers.size());
    if (is_new)
      buffers.push_back(
          {.layout = {name, numeric::ElementType::u32, {0}, 0}, .where = launch.where, .is_named = false});
    numeric::Layout& layout = buffers[entry->second].layout;
    layout.shape.front() = layout.count = std::max(layout.count, align_up(static_cast<std::uint64_t>(size), 4) / 4);
    argument->pointers.push_back({0, entry->second, 0});
  }
}

}  // namespace cubin::plan
