#include "plan/addresses.hpp"

#include "plan/packing.hpp"

namespace cubin::plan {
namespace {

/// Lower addresses are not a GPU's, and would be mistaken for small integers.
constexpr std::uint64_t kLeastAddress = std::uint64_t{1} << 32;
constexpr std::uint64_t kGreatestAddress = std::uint64_t{1} << 57;

struct AddressRange {
  std::uint64_t address = 0;
  const numeric::Layout* layout = nullptr;
  Location where;
};

AddressRange address_range(const spec::Formula& address, const numeric::Layout& layout, Scope& scope) {
  return {scope.count(address, "an address", kLeastAddress, kGreatestAddress), &layout, address.where()};
}

void refuse_overlaps(std::vector<AddressRange> ranges) {
  std::ranges::stable_sort(ranges, {}, &AddressRange::address);
  for (std::size_t index = 1; index < ranges.size(); ++index) {
    const AddressRange& earlier = ranges[index - 1];
    const AddressRange& later = ranges[index];
    if (later.address - earlier.address >= std::max<std::uint64_t>(earlier.layout->size_in_bytes(), 1)) continue;
    refuse_at(later.where, "at {:#x}, {} overlaps {}, which has {} from {:#x}", later.address, later.layout->name,
              earlier.layout->name, counted(earlier.layout->size_in_bytes(), "byte"), earlier.address);
  }
}

}  // namespace

void plan_fixed_addresses(const spec::Spec& spec, std::vector<Buffer>& buffers, Scope& scope) {
  constexpr std::uint64_t kAlignment = 256;
  std::vector<AddressRange> ranges;
  for (const spec::Buffer& given : spec.buffers) {
    if (!given.address) continue;
    Buffer& buffer = buffers[buffer_named({given.name, given.where}, scope)];
    const AddressRange& range = ranges.emplace_back(address_range(*given.address, buffer.layout, scope));
    if (range.address % kAlignment != 0)
      refuse_at(range.where, "a buffer's address is a multiple of {}, but {:#x} is not", kAlignment, range.address);
    buffer.address = range.address;
  }
  refuse_overlaps(std::move(ranges));
}

data::RelocatedFile plan_relocation(const spec::FileValues& given, InputFile contents, Scope& scope) {
  data::RelocatedFile relocated{std::move(contents), {}};
  std::vector<AddressRange> ranges;
  for (const auto& [name, address] : given.pointers) {
    const std::size_t buffer = buffer_named(name, scope);
    ranges.push_back(address_range(address, scope.buffers()[buffer].layout, scope));
    relocated.targets.push_back({ranges.back().address, buffer});
  }
  refuse_overlaps(std::move(ranges));
  std::ranges::sort(relocated.targets, {}, &data::RelocatedFile::Target::old_address);
  return relocated;
}

}  // namespace cubin::plan
