#pragma once

#include "data/evidence.hpp"
#include "runner/host_data.hpp"
#include "runner/result.hpp"

namespace cubin::runner {

struct Verdict {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;

  /// With different poison in each. More than one is needed where the poison may have decided the outcome.
  unsigned trials_needed = 1;

  /// Of an expression. A wrong kernel can break one, such as x[final.indexes[i]], so it is set only without problems.
  std::optional<Error> error;

  [[nodiscard]] bool is_clean() const { return problems.empty() && !error; }
  [[nodiscard]] bool finds_unwritten() const;
};

/// Makes every check that the data allows. The guards are the host's, wherever the contents are. When nothing was
/// launched, expressions that need results are still tried, for the errors that do not depend on their values.
Verdict judge(const HostData& host, data::Evidence& contents);

/// Judges the contents that `host` itself holds.
Verdict judge(const HostData& host);

}  // namespace cubin::runner
