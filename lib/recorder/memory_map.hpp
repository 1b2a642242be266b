// Finds the allocation that an address is in.
#pragma once

#include <optional>

#include "record/record.hpp"

namespace cubin::recorder {

/// The address ranges that this process has mapped or reserved now. The driver reserves its GPUs' addresses in the
/// process too, so this rules out nearly every word that is no pointer, far sooner than the driver could.
class MemoryMap {
 public:
  MemoryMap();

  /// Also true just outside a range, where a pointer to its end or before its start is.
  [[nodiscard]] bool may_be_pointer(std::uint64_t word) const {
    return word - lowest_ <= highest_ - lowest_ && is_near_a_range(word);
  }

 private:
  [[nodiscard]] bool is_near_a_range(std::uint64_t word) const;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges_;
  std::uint64_t lowest_ = 0;
  std::uint64_t highest_ = 0;
};

/// Empty if the address is in no memory that the driver knows.
std::optional<record::Region> allocation_at(std::uint64_t address);

}  // namespace cubin::recorder
