#pragma once

#include <map>

#include "emulator/observer.hpp"

namespace cubin::emulator {

/// What is on its way to one block's mbarriers. An mbarrier is given by its offset in the block's storage.
class IncomingCopies {
 public:
  /// The counts of an mbarrier's current phase, of which the mbarrier itself has only the difference.
  struct Balance {
    std::uint64_t expected = 0;
    std::uint64_t brought = 0;
    std::optional<std::uint32_t> expect_step;
    bool has_all_arrivals = false;
  };

  void clear() {
    balances_.clear();
    withheld_.clear();
    withheld_bytes_ = 0;
  }

  /// `change` is that of the mbarrier's count of bytes. Returns whether the phase has got more than it can now expect.
  bool count(std::uint32_t mbarrier, std::int64_t change, bool has_all_arrivals, std::uint32_t step);
  void start_phase(std::uint32_t mbarrier) { balances_.erase(mbarrier); }

  /// "the mbarrier at ... expects 512 bytes in this phase, but copies have brought 256", after a line break.
  [[nodiscard]] std::string describe(std::uint32_t mbarrier, const BlockInfo& block) const;

  /// describe() for each phase that only its count of bytes keeps from completing.
  [[nodiscard]] std::string describe_mismatches(const BlockInfo& block) const;

  /// Without a race detector, bytes that have been copied are swapped for poison until a thread tests their mbarrier.
  void withhold(std::uint32_t mbarrier, std::span<std::uint8_t> bytes, const Poisoner& poisoner);

  /// Puts back the bytes for that mbarrier, or for all.
  void hand_over(std::optional<std::uint32_t> mbarrier);

 private:
  struct Withheld {
    std::uint32_t mbarrier;
    std::uint8_t* place;
    Bytes bytes;
  };

  std::map<std::uint32_t, Balance> balances_;
  std::vector<Withheld> withheld_;
  std::size_t withheld_bytes_ = 0;
};

}  // namespace cubin::emulator
