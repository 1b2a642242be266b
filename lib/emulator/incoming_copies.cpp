#include "emulator/incoming_copies.hpp"

#include "support/format.hpp"

namespace cubin::emulator {

bool IncomingCopies::count(std::uint32_t mbarrier, std::int64_t change, bool has_all_arrivals, std::uint32_t step) {
  if (change == 0 && !balances_.contains(mbarrier)) return false;
  Balance& balance = balances_[mbarrier];
  (change > 0 ? balance.expected : balance.brought) += static_cast<std::uint64_t>(std::abs(change));
  if (change > 0) balance.expect_step = step;
  balance.has_all_arrivals = has_all_arrivals;
  return has_all_arrivals && balance.brought > balance.expected;
}

std::string IncomingCopies::describe(std::uint32_t mbarrier, const BlockInfo& block) const {
  const Balance& balance = balances_.at(mbarrier);
  return formatted("\nthe mbarrier at {} expects {} in this phase, but copies have brought {}\n{}",
                   block.shared_place(mbarrier), counted(balance.expected, "byte"), balance.brought,
                   balance.expect_step ? "its last expect_tx was at " + block.location_of(*balance.expect_step)
                                       : "it has had no expect_tx");
}

std::string IncomingCopies::describe_mismatches(const BlockInfo& block) const {
  return joined(balances_, "",
                [&](const auto& entry) { return entry.second.has_all_arrivals ? describe(entry.first, block) : ""; });
}

void IncomingCopies::withhold(std::uint32_t mbarrier, std::span<std::uint8_t> bytes, const Poisoner& poisoner) {
  withheld_.push_back({mbarrier, bytes.data(), Bytes(bytes.begin(), bytes.end())});
  poisoner.fill(bytes);
  constexpr std::size_t kMaxBytes = std::size_t{1} << 20;  // More than a block has, so copies are replacing each other.
  if ((withheld_bytes_ += bytes.size()) > kMaxBytes) hand_over(std::nullopt);
}

void IncomingCopies::hand_over(std::optional<std::uint32_t> mbarrier) {
  std::erase_if(withheld_, [&](const Withheld& copy) {
    if (mbarrier && copy.mbarrier != mbarrier) return false;
    std::copy(copy.bytes.begin(), copy.bytes.end(), copy.place);
    withheld_bytes_ -= copy.bytes.size();
    return true;
  });
}

}  // namespace cubin::emulator
