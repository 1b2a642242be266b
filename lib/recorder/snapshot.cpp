#include "recorder/snapshot.hpp"

#include <mutex>

#include "recorder/driver.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/parallel.hpp"

namespace cubin::recorder {
namespace {

using record::kAllocationAlignment;
using record::Region;

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

std::uint64_t word_at(ByteView bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

/// Room for a chunk. It is pinned once a copy is large enough to repay that. It is never released, since that would
/// wait for every kernel, even one that hangs.
std::uint8_t* staging(std::uint64_t size) {
  constexpr std::uint64_t kBytes = record::Chunks::kBytes;
  static auto* const memory = new (std::align_val_t{1 << 16}) std::uint8_t[kBytes];
  if (size == kBytes && !allocation_at(reinterpret_cast<std::uintptr_t>(memory)))
    driver().cuMemHostRegister(memory, kBytes, CU_MEMHOSTREGISTER_PORTABLE);
  return memory;
}

}  // namespace

void Snapshot::save_before(const Work& work, unsigned sm) {
  for (const Region& allocation : work.allocations) add(allocation);
  for (const Work::Module& module : work.modules) add_variables(module, sm);
  for (const record::Step& step : work.steps) {
    std::visit(Overloaded{[&](const record::Launch& launch) { follow_arguments(launch); },
                          [&](const record::Fill& fill) { follow_transfer(fill.destination, fill.size); },
                          [&](const record::Copy& copy) {
                            follow_transfer(copy.source, copy.size);
                            follow_transfer(copy.destination, copy.size);
                          }},
               step);
  }
  for (std::size_t index = work.allocations.size(); index < regions_.size(); ++index) {
    std::string digest = digest_of(index, /*follows_pointers=*/true);  // It may move the regions.
    regions_[index].before = std::move(digest);
  }
  for (const Region& region : std::span(regions_).subspan(work.allocations.size()))
    store_.put(region.before, contents_of(region));
}

void Snapshot::save_after() {
  for (std::size_t index = 0; index < regions_.size(); ++index) {
    Region& region = regions_[index];
    if (region.kind == Region::Kind::graph) {
      const auto replaces_it = [&](const Region& later) {
        return later.kind == region.kind && later.address < region.end() && region.address < later.end();
      };
      if (!allocation_at(region.address) || std::ranges::any_of(std::span(regions_).subspan(index + 1), replaces_it))
        continue;
    }
    region.after = digest_of(index, /*follows_pointers=*/false);
    store_.put(region.after, contents_of(region));
  }
}

void Snapshot::count_bytes(std::uint64_t size) {
  total_bytes_ += size;
  if (total_bytes_ > max_bytes_)
    unsupported("it may reach {} or more, and --max-size is {}", counted(total_bytes_, "byte"), max_bytes_);
}

void Snapshot::add(Region region) {
  count_bytes(region.size);
  if (regions_.size() == record::kMaxRegions)
    unsupported("it may reach more than {} allocations, which is the limit", record::kMaxRegions);
  if (const Region* const outer = region_at(region.address); outer == nullptr || outer->end() < region.end()) {
    const auto is_within = [&](const auto& entry) {
      return entry.first >= region.address && regions_[entry.second].end() <= region.end();
    };
    std::erase_if(by_address_, is_within);
    by_address_[region.address] = regions_.size();
  }
  regions_.push_back(std::move(region));
}

void Snapshot::add_variables(const Work::Module& module, unsigned sm) {
  for (const image::Global& variable : module.image->variables(sm)) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    // The compiler's own, such as strings, may be hidden. No program can have changed those.
    if (driver().cuModuleGetGlobal(&address, &size, module.handle, variable.symbol.c_str()) == CUDA_SUCCESS &&
        size != 0)
      add({Region::Kind::variable, address, size, module.image->digest(), variable.symbol});
  }
}

// A pointer may be at its buffer's end or before its start, and so in another allocation or in none. A packed struct
// has pointers at any offset.
void Snapshot::follow_arguments(const record::Launch& launch) {
  for (const Bytes& argument : launch.arguments) {
    for (std::size_t offset = 0; offset + kWordBytes <= argument.size(); ++offset) {
      const std::uint64_t word = word_at(argument, offset);
      if (!memory_map_.may_be_pointer(word)) continue;
      const bool is_inside = follow(word);
      if (offset % kWordBytes != 0) continue;
      if (is_inside) {
        const Region region = *region_at(word);
        if (word != region.address && region.end() - word < kAllocationAlignment) follow(region.end());
      } else if (!follow(word - 1)) {
        std::uint64_t next = align_up(word + 1, kAllocationAlignment);
        while (next - word <= record::kMaxBias && !follow(next)) next += kAllocationAlignment;
      }
    }
  }
}

// What the driver does not know is the host's pageable memory, for which a replay can as well take pinned memory.
void Snapshot::follow_transfer(std::uint64_t address, std::uint64_t size) {
  if (!follow(address)) add({Region::Kind::pinned, address, std::max<std::uint64_t>(size, 1)});
}

bool Snapshot::follow(std::uint64_t address) {
  if (region_at(address) != nullptr) return true;
  const std::optional<Region> allocation = allocation_at(address);
  if (!allocation || !can_read(allocation->address)) return false;
  add(*allocation);
  return true;
}

const Region* Snapshot::region_at(std::uint64_t address) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return nullptr;
  const Region& region = regions_[std::prev(after)->second];
  return address < region.end() ? &region : nullptr;
}

std::string Snapshot::digest_of(std::size_t region, bool follows_pointers) {
  // Pairs of integers may look like addresses, and the driver takes long to deny them all.
  constexpr std::size_t kMostDenials = 1 << 18;
  std::size_t denials = 0;
  const record::Chunks contents = contents_of(regions_[region]);
  const auto read_and_search = [&](std::uint64_t offset, std::uint64_t size) {
    const ByteView chunk = contents.read(offset, size);
    for (const std::uint64_t address : possible_pointers(chunk)) {
      const bool may_ask = follows_pointers && denials < kMostDenials;
      const bool is_pointer = may_ask ? follow(address) : region_at(address) != nullptr;
      regions_[region].has_pointers |= is_pointer || region_at(address - 1) != nullptr;
      denials += is_pointer ? 0 : 1;
    }
    return chunk;
  };
  return record::digest_of({contents.size, read_and_search});
}

/// Of those that are in a known region, only some.
std::vector<std::uint64_t> Snapshot::possible_pointers(ByteView chunk) const {
  constexpr std::uint64_t kWordsInPiece = 1 << 18;
  std::vector<std::uint64_t> all;
  std::mutex mutex;
  parallel_for(chunk.size() / kWordBytes, kWordsInPiece, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<std::uint64_t> found;
    bool has_known = false;
    for (std::uint64_t index = begin; index < end; ++index) {
      const std::uint64_t word = word_at(chunk, index * kWordBytes);
      if (memory_map_.may_be_pointer(word) && (region_at(word) == nullptr || !std::exchange(has_known, true)))
        found.push_back(word);
    }
    const std::scoped_lock lock(mutex);
    all.insert(all.end(), found.begin(), found.end());
  });
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

record::Chunks Snapshot::contents_of(const Region& region) {
  return {region.size, [this, start = region.address](std::uint64_t offset, std::uint64_t size) {
            std::uint8_t* const chunk = staging(size);
            check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(chunk), start + offset, size, stream_),
                  "cannot copy its memory");
            check(driver().cuStreamSynchronize(stream_), "cannot copy its memory");
            return ByteView(chunk, size);
          }};
}

bool Snapshot::can_read(std::uint64_t address) {
  std::uint8_t byte = 0;
  return driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(&byte), address, 1, stream_) == CUDA_SUCCESS &&
         driver().cuStreamSynchronize(stream_) == CUDA_SUCCESS;
}

}  // namespace cubin::recorder
