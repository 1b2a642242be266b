#pragma once

#include "case_data/case_data.hpp"
#include "result/result.hpp"

namespace cubin::check {

/// What the checks found in one execution's data.
struct Verdict {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;

  /// More than one if poison may have decided the outcome. Each execution has different poison.
  unsigned executions_needed = 1;

  /// An error in an expression. A wrong kernel can cause one, as in x[final.indexes[i]], so problems take precedence.
  std::optional<Error> error;

  std::string host_reason;  ///< Why the host made the checks. Empty if the device did.

  [[nodiscard]] bool is_clean() const { return problems.empty() && !error; }
  [[nodiscard]] bool finds_unwritten() const;
};

/// Makes every check that the data allows. A dry run still tries the expressions that need results, to find the errors
/// that do not depend on their values.
Verdict judge(case_data::CaseData& data);

}  // namespace cubin::check
