#include "image/nv_info.hpp"

#include <algorithm>

#include "container/cubin_file.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

using enum container::InfoAttribute;
using container::InfoAttribute;
using container::InfoRecord;
using container::read_info_records;

struct ParameterRecord {
  std::uint32_t index;
  std::uint16_t ordinal;
  std::uint16_t offset;
  std::uint32_t packed;
};

struct SymbolValue {
  std::uint32_t symbol;
  std::uint32_t value;
};

template <typename T>
T payload_as(const InfoRecord& record) {
  return read_at<T>(record.payload, 0, "an attribute's value");
}

/// The offset is taken as it is: alignment counts from the start of the constant bank, which each architecture puts
/// elsewhere, so it cannot be recomputed.
Parameter parameter_of(InfoAttribute attribute, const ParameterRecord& record) {
  const bool is_large = attribute == kLargeParameter;
  const std::uint32_t size = is_large ? record.packed & 0xffff : record.packed >> 18;
  const std::uint32_t pointee_space = (record.packed >> (is_large ? 24 : 8)) & 15;  // 0 unless the PTX said `.ptr`.
  return {record.offset, size, pointee_space != 0 ? ParameterKind::pointer : ParameterKind::unknown};
}

}  // namespace

void apply_kernel_info(ByteView section, Kernel& kernel) {
  std::vector<std::pair<ParameterRecord, InfoAttribute>> parameters;  // Each with its attribute.
  LaunchConstraints& constraints = kernel.constraints;
  for (const InfoRecord& record : read_info_records(section)) {
    switch (record.attribute) {
      case kParameter:
      case kLargeParameter: parameters.emplace_back(payload_as<ParameterRecord>(record), record.attribute); break;
      case kLaunchBounds: constraints.max_block = payload_as<Extent>(record); break;
      case kRequiredBlock: constraints.required_block = payload_as<Extent>(record); break;
      case kClusterSize: constraints.required_cluster = payload_as<Extent>(record); break;
      case kMaxClusterRank: constraints.max_cluster_blocks = payload_as<std::uint32_t>(record); break;
      case kExplicitCluster: constraints.needs_cluster = true; break;
      case kBlocksAreClusters: constraints.grid_counts_clusters = true; break;
      default: break;
    }
  }
  std::sort(parameters.begin(), parameters.end(),
            [](const auto& a, const auto& b) { return a.first.ordinal < b.first.ordinal; });
  kernel.parameters.reserve(parameters.size());
  for (const auto& [parameter, attribute] : parameters) {
    if (parameter.ordinal != kernel.parameters.size())
      refuse("damaged: parameter {} is missing", kernel.parameters.size() + 1);
    kernel.parameters.push_back(parameter_of(attribute, parameter));
  }
}

std::vector<FunctionResources> read_function_resources(ByteView section, std::size_t symbol_count) {
  constexpr std::uint32_t kUnknownStack = 0xffffffff;
  std::vector<FunctionResources> resources(symbol_count);
  for (const InfoRecord& record : read_info_records(section)) {
    if (record.attribute != kRegisters && record.attribute != kStackWithCallees) continue;
    const auto [symbol, value] = payload_as<SymbolValue>(record);
    if (symbol >= symbol_count) refuse("damaged: .nv.info describes symbol {} of {}", symbol, symbol_count);
    if (record.attribute == kRegisters) resources[symbol].registers = value;
    if (record.attribute == kStackWithCallees && value != kUnknownStack) resources[symbol].stack = value;
  }
  return resources;
}

}  // namespace cubin::image
