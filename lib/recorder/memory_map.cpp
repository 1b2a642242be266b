#include "recorder/memory_map.hpp"

#include <algorithm>
#include <fstream>

#include "recorder/driver.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::recorder {
namespace {

std::optional<record::Region> mapping_at(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t size = 0;
  if (driver().cuMemGetAddressRange(&start, &size, address) != CUDA_SUCCESS || size == 0) return std::nullopt;
  return record::Region{record::Region::Kind::device, start, size};
}

/// An array in a range that the program reserved may span several mappings.
void join_neighbours(record::Region& region, const record::Region& reserved) {
  for (std::optional<record::Region> next; region.end() < reserved.end() && (next = mapping_at(region.end()));)
    region.size += next->size;
  for (std::optional<record::Region> next;
       region.address > reserved.address && (next = mapping_at(region.address - 1));)
    region = {region.kind, next->address, region.end() - next->address};
}

}  // namespace

MemoryMap::MemoryMap() {
  constexpr std::uint64_t kLeastPointer = std::uint64_t{1} << 32;
  constexpr std::uint64_t kKernelAddresses = std::uint64_t{1} << 63;
  std::ifstream lines("/proc/self/maps");
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> bounds = split(line.substr(0, line.find(' ')), '-');
    const std::uint64_t start = parse_unsigned(bounds.front(), 16).value_or(0);
    const std::uint64_t end = parse_unsigned(bounds.back(), 16).value_or(0);
    if (start >= kLeastPointer && start < kKernelAddresses) ranges_.emplace_back(start - record::kMaxBias, end);
  }
  if (ranges_.empty()) unsupported("cannot read /proc/self/maps");
  lowest_ = ranges_.front().first;
  highest_ = ranges_.back().second;
}

bool MemoryMap::is_near_a_range(std::uint64_t word) const {
  const auto after = std::ranges::partition_point(ranges_, [word](const auto& range) { return range.first <= word; });
  return word <= std::prev(after)->second;
}

std::optional<record::Region> allocation_at(std::uint64_t address) {
  record::Region range;
  unsigned type = 0;
  CUmemoryPool pool = nullptr;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  std::array<void*, attributes.size()> values{&type, &range.address, &range.size, &pool};
  if (driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address) != CUDA_SUCCESS)
    return std::nullopt;
  if (address - range.address >= range.size) return std::nullopt;
  if (type == CU_MEMORYTYPE_HOST) return record::Region{record::Region::Kind::pinned, range.address, range.size};
  std::optional<record::Region> region = mapping_at(address);
  if (region && pool == nullptr) join_neighbours(*region, range);
  return region;
}

}  // namespace cubin::recorder
