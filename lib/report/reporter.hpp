#pragma once

#include "runner/result.hpp"

namespace cubin::report {

/// Is given each result as it comes, and then told that there are no more.
class Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void add(const runner::Result& result) = 0;
  virtual void finish() = 0;
};

}  // namespace cubin::report
