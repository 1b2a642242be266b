// Global and constant memory: named regions, with unmapped gaps between them unless they ask for an address.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "emulator/address_map.hpp"
#include "emulator/storage.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {

struct RegionRequest {
  std::string name;
  std::uint64_t size = 0;
  unsigned element_size = 0;  ///< For messages; 0 if it is not a buffer.
  bool is_constant = false;
};

struct Region : RegionRequest {
  std::uint64_t address = 0;
  Storage* storage = nullptr;
  mutable bool is_input = false;  ///< The spec says that no kernel changes it.
  mutable bool read_only = false;

  [[nodiscard]] bool holds(std::uint64_t start, std::uint64_t length) const {
    return start - address <= size && length <= size - (start - address);
  }

  /// The running launch is not expected to write it, and has not so far. Observers are then not told of reads.
  [[nodiscard]] bool is_read_only() const { return std::atomic_ref(read_only).load(std::memory_order_relaxed); }
  void set_read_only(bool value) const { std::atomic_ref(read_only).store(value, std::memory_order_relaxed); }
};

class Memory {
 public:
  /// Owns a region, which starts as zeros.
  class Allocation {
   public:
    Allocation(Memory& memory, const RegionRequest& request, std::optional<std::uint64_t> address = {});
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation();

    [[nodiscard]] std::uint64_t address() const { return address_; }
    [[nodiscard]] Storage& storage() { return storage_; }

   private:
    Memory& memory_;
    Storage storage_;
    std::uint64_t address_ = 0;
  };

  /// In order of address. Nothing may be allocated or freed during a launch.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  [[nodiscard]] std::size_t index_of(const Region& region) const {
    return static_cast<std::size_t>(&region - regions_.data());
  }

  /// The region that an address is in or within `range` of, or null.
  [[nodiscard]] const Region* region_near(std::uint64_t address, std::uint64_t range = kOverrunRange) const;

  /// For uploads and downloads. Throws if the bytes are not within one region.
  [[nodiscard]] const Region& region_with(std::uint64_t address, std::uint64_t size) const;

  UnsetSites unset_sites;

 private:
  [[nodiscard]] std::uint64_t next_address(bool is_constant) const;
  void check_is_free(std::uint64_t address, std::uint64_t size) const;

  std::vector<Region> regions_;
};

/// What a kernel's malloc hands out: 8 MiB, as on a GPU. Allocations lie apart, and freed memory is reused only when
/// the rest is used up, so that overruns and late uses show.
class Heap {
 public:
  static constexpr std::uint64_t kAlignment = 16;

  explicit Heap(Memory& memory) : storage_(memory, {"the heap", kSize}) {}

  [[nodiscard]] std::uint64_t address() const { return storage_.address(); }

  /// 0 if there is no room.
  std::uint64_t allocate(std::uint64_t size);

  /// The allocation's size, rounded up to the alignment. Empty if the address is not one that allocate() gave.
  [[nodiscard]] std::optional<std::uint64_t> size_at(std::uint64_t address) const;
  void release(std::uint64_t address) { used_.erase(address - storage_.address()); }

  [[nodiscard]] bool is_allocated(std::uint64_t offset, std::uint64_t size) const;

 private:
  static constexpr std::uint64_t kSize = std::uint64_t{8} << 20;

  Memory::Allocation storage_;
  std::map<std::uint64_t, std::uint64_t> used_;  // Sizes, by offset.
  std::uint64_t next_ = 0;                       // Where the search for room begins.
};

}  // namespace cubin::emulator
