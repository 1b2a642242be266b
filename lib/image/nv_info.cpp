#include "image/nv_info.hpp"

#include <map>

#include "support/error.hpp"

namespace cubin::image {
namespace {

struct RecordHeader {
  std::uint8_t format;
  std::uint8_t attribute;
  std::uint16_t value;
};

constexpr std::uint8_t kFormatByte = 2;
constexpr std::uint8_t kFormatPayload = 4;  // `value` is the length of what follows.

enum Attribute : std::uint8_t {
  kLaunchBounds = 0x05,
  kRequiredBlock = 0x10,
  kStackWithCallees = 0x12,
  kParameter = 0x17,
  kRegisters = 0x2f,
  kClusterSize = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterRank = 0x3f,
  kLargeParameter = 0x45,  // Replaces kParameter once the parameters total more than 4352 bytes.
  kBlocksAreClusters = 0x5b,
};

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
Parameter parameter_of(std::uint8_t attribute, const ParameterRecord& record) {
  const bool is_large = attribute == kLargeParameter;
  const std::uint32_t size = is_large ? record.packed & 0xffff : record.packed >> 18;
  const std::uint32_t pointee_space = (record.packed >> (is_large ? 24 : 8)) & 15;  // 0 unless the PTX said `.ptr`.
  return {record.offset, size, pointee_space != 0 ? ParameterKind::pointer : ParameterKind::unknown};
}

}  // namespace

std::vector<InfoRecord> read_info_records(ByteView section) {
  std::vector<InfoRecord> records;
  for (std::uint64_t offset = 0; offset < section.size();) {
    const auto header = read_at<RecordHeader>(section, offset, "an attribute");
    offset += sizeof header;
    InfoRecord record{header.attribute, header.value, {}};
    if (header.format == kFormatByte) record.value &= 0xff;
    if (header.format == kFormatPayload) record.payload = slice(section, offset, header.value, "an attribute's value");
    offset += record.payload.size();
    records.push_back(record);
  }
  return records;
}

void apply_kernel_info(ByteView section, Kernel& kernel) {
  std::map<std::uint16_t, Parameter> by_ordinal;
  LaunchConstraints& constraints = kernel.constraints;
  for (const InfoRecord& record : read_info_records(section)) {
    switch (record.attribute) {
      case kParameter:
      case kLargeParameter: {
        const auto parameter = payload_as<ParameterRecord>(record);
        by_ordinal[parameter.ordinal] = parameter_of(record.attribute, parameter);
        break;
      }
      case kLaunchBounds: constraints.max_block = payload_as<Extent>(record); break;
      case kRequiredBlock: constraints.required_block = payload_as<Extent>(record); break;
      case kClusterSize: constraints.required_cluster = payload_as<Extent>(record); break;
      case kMaxClusterRank: constraints.max_cluster_blocks = payload_as<std::uint32_t>(record); break;
      case kExplicitCluster: constraints.needs_cluster = true; break;
      case kBlocksAreClusters: constraints.grid_counts_clusters = true; break;
      default: break;
    }
  }
  for (auto& [ordinal, parameter] : by_ordinal) {
    if (ordinal != kernel.parameters.size()) refuse("damaged: parameter {} is missing", kernel.parameters.size() + 1);
    kernel.parameters.push_back(std::move(parameter));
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
