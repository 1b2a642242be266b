#pragma once

#include "runner/host_data.hpp"
#include "runner/result.hpp"

namespace cubin::runner {

struct Verdict {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;

  /// The poison may have decided it: an element may have been given the very value that it held, or a NaN that passed
  /// may have come from poison. A trial with the other poison will tell.
  bool is_in_doubt = false;
};

/// Makes every check that the data allows. With no final contents, as when nothing was launched, expressions that need
/// them are still tried, for the errors that do not depend on their values.
Verdict judge(const HostData& host);

}  // namespace cubin::runner
