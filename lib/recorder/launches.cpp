#include "recorder/launches.hpp"

#include "recorder/driver.hpp"
#include "support/error.hpp"

namespace cubin::recorder {
namespace {

ByteView argument_block(void** extra) {
  const std::uint8_t* start = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) start = static_cast<const std::uint8_t*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {start, start != nullptr ? size : 0};
}

std::vector<Bytes> read_arguments(const LaunchCall& call, CUfunction function) {
  const ByteView block = argument_block(call.extra);
  std::vector<Bytes> arguments;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (driver().cuFuncGetParamInfo(function, arguments.size(), &offset, &size) == CUDA_SUCCESS) {
    // A block may stop short of the last parameter's padding.
    ByteView given = block.subspan(std::min(offset, block.size()));
    if (call.arguments != nullptr) given = {static_cast<const std::uint8_t*>(call.arguments[arguments.size()]), size};
    if (given.data() == nullptr) unsupported("its argument {} is missing", arguments.size() + 1);
    std::copy_n(given.begin(), std::min(size, given.size()), arguments.emplace_back(size).begin());
  }
  return arguments;
}

/// The size that the kernel was compiled with, or that the program has set for all its launches.
record::Extent required_cluster(CUfunction function) {
  const auto size = [function](CUfunction_attribute attribute) {
    int value = 0;
    driver().cuFuncGetAttribute(&value, attribute, function);
    return static_cast<std::uint32_t>(value);
  };
  return {size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

void apply(const CUlaunchAttribute& attribute, record::Launch& launch) {
  const CUlaunchAttributeValue& value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.is_cooperative = value.cooperative != 0;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    launch.is_dependent = value.programmaticStreamSerializationAllowed != 0;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0)
    launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
}

}  // namespace

void SavedLaunch::add_to(Work& work) const {
  work.steps.emplace_back(launch);
  if (std::ranges::count(work.modules, module.handle, &Work::Module::handle) == 0) work.modules.push_back(module);
}

SavedLaunch save_launch(const LaunchCall& call, Kernels& kernels) {
  const Kernel& kernel = kernels.identify(call.handle);
  CUfunction function = kernel.function();
  Work::Module module{nullptr, kernels.image_of(kernel)};
  if (!module.image) unsupported("the loading of its code was not seen");
  check(driver().cuFuncGetModule(&module.handle, function), "cannot find the kernel's module");
  record::Launch launch{module.image->digest(),     kernel.symbol,    call.grid, call.block,
                        required_cluster(function), call.shared_bytes};
  launch.arguments = read_arguments(call, function);
  for (const CUlaunchAttribute& attribute : call.attributes) apply(attribute, launch);
  return {std::move(launch), std::move(module)};
}

}  // namespace cubin::recorder
