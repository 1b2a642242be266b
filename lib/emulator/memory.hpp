// Global and constant memory: named regions with nothing in between.
#pragma once

#include <memory>
#include <string>
#include <vector>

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
  std::uint8_t* data = nullptr;

  [[nodiscard]] bool holds(std::uint64_t start, std::uint64_t length) const {
    return start - address <= size && length <= size - (start - address);
  }
};

class Memory {
 public:
  /// Owns a region, which starts as zeros.
  class Allocation {
   public:
    Allocation(Memory& memory, const RegionRequest& request);
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation();

    [[nodiscard]] std::uint64_t address() const { return address_; }
    [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(storage_.get()); }

   private:
    Memory& memory_;
    std::unique_ptr<void, void (*)(void*)> storage_;
    std::uint64_t address_ = 0;
  };

  /// In order of address. Nothing may be allocated or freed during a launch.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  /// The region that an address is in or within overrun reach of, or null.
  [[nodiscard]] const Region* region_near(std::uint64_t address) const;

  /// For the host's copies.
  [[nodiscard]] std::span<std::uint8_t> host_view(std::uint64_t address, std::uint64_t size) const;

 private:
  [[nodiscard]] std::uint64_t next_address(bool is_constant) const;

  std::vector<Region> regions_;
};

}  // namespace cubin::emulator
