#include "emulator/memory.hpp"

#include <algorithm>

#include "emulator/address_map.hpp"
#include "support/error.hpp"

namespace cubin::emulator {
namespace {

auto first_after(const std::vector<Region>& regions, std::uint64_t address) {
  return std::upper_bound(regions.begin(), regions.end(), address,
                          [](std::uint64_t wanted, const Region& region) { return wanted < region.address; });
}

/// Whole words, since an atomic may cover the word that holds the last byte.
Storage storage_for(std::uint64_t size) try { return Storage(align_up(size, 4)); } catch (const std::bad_alloc&) {
  unsupported("the CPU device has no room for {} bytes", size);
}

}  // namespace

Memory::Allocation::Allocation(Memory& memory, const RegionRequest& request, std::optional<std::uint64_t> address)
    : memory_(memory),
      storage_(storage_for(request.size)),
      address_(address.value_or(memory.next_address(request.is_constant))) {
  if (address) memory.check_is_free(*address, request.size);
  memory.regions_.insert(first_after(memory.regions_, address_), Region{request, address_, &storage_});
}

Memory::Allocation::~Allocation() { memory_.regions_.erase(first_after(memory_.regions_, address_) - 1); }

std::uint64_t Memory::next_address(bool is_constant) const {
  // No 32-bit index, however wrong, reaches from one global region into another.
  const std::uint64_t gap = is_constant ? 4 * kOverrunRange : std::uint64_t{1} << 36;
  const std::uint64_t base = is_constant ? kConstantBase : kGlobalBase;
  const auto end = is_constant ? first_after(regions_, kConstantBase + kLowWindowSize) : regions_.end();
  if (end == regions_.begin() || (end - 1)->address < base) return base + gap;
  return align_up((end - 1)->address + (end - 1)->size, gap) + gap;
}

void Memory::check_is_free(std::uint64_t address, std::uint64_t size) const {
  if (address < kSharedWindow + kSharedWindowSize && address + size > kSharedWindow)
    unsupported("the CPU device has shared memory at {:#x}", kSharedWindow);
  const auto after = first_after(regions_, address + std::max<std::uint64_t>(size, 1) - 1);
  if (after == regions_.begin()) return;
  const Region& last = *(after - 1);
  if (last.address == address || last.address + last.size > address)
    unsupported("the CPU device has {} at {:#x}", last.name, last.address);
}

const Region* Memory::region_near(std::uint64_t address, std::uint64_t range) const {
  const auto after = first_after(regions_, address);
  if (after != regions_.begin() && address - (after - 1)->address < (after - 1)->size + range) return &*(after - 1);
  return after != regions_.end() && after->address - address <= range ? &*after : nullptr;
}

const Region& Memory::region_with(std::uint64_t address, std::uint64_t size) const {
  const Region* const region = region_near(address);
  if (region == nullptr || !region->holds(address, size)) {
    refuse("cannot copy {} bytes at {:#x}: they are not allocated", size, address);
  }
  return *region;
}

std::uint64_t Heap::allocate(std::uint64_t size) {
  if (size > kSize) return 0;
  size = align_up(std::max<std::uint64_t>(size, 1), kAlignment);
  for (std::uint64_t offset : {next_, std::uint64_t{0}}) {
    auto after = used_.lower_bound(offset);
    for (; after != used_.end() && after->first < offset + size + kAlignment; ++after)
      offset = after->first + after->second + kAlignment;
    if (offset + size > kSize) continue;
    used_[offset] = size;
    next_ = offset + size + kAlignment;
    return address() + offset;
  }
  return 0;
}

std::optional<std::uint64_t> Heap::size_at(std::uint64_t address) const {
  const auto found = used_.find(address - storage_.address());
  return found != used_.end() ? std::optional(found->second) : std::nullopt;
}

bool Heap::is_allocated(std::uint64_t offset, std::uint64_t size) const {
  const auto after = used_.upper_bound(offset);
  return after != used_.begin() && offset + size <= std::prev(after)->first + std::prev(after)->second;
}

}  // namespace cubin::emulator
