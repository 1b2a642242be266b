#pragma once

#include "emulator/program.hpp"

namespace cubin::emulator {

/// The code whose running a branch decides: all steps from the branch to where its sides join.
struct BranchSides {
  static constexpr std::uint32_t kEndOfFunction = ~std::uint32_t{0};

  BranchSides(const Program& program, std::uint32_t branch);

  std::uint32_t join = kEndOfFunction;
  std::vector<RegisterIndex> results;  ///< The registers that either side may write.
  bool has_effects = false;
  bool retries_swap = false;  ///< It repeats a loop whose only effect is a compare-and-swap.
};

}  // namespace cubin::emulator
