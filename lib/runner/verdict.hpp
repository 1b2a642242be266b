#pragma once

#include "runner/host_data.hpp"
#include "runner/result.hpp"

namespace cubin::runner {

struct Verdict {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;

  /// With different poison in each. More than one is needed where the poison may have decided the outcome.
  unsigned trials_needed = 1;
};

/// Makes every check that the data allows. With no final contents, as when nothing was launched, expressions that need
/// them are still tried, for the errors that do not depend on their values.
Verdict judge(const HostData& host);

}  // namespace cubin::runner
