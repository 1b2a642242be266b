#pragma once

#include "data/survey.hpp"
#include "support/deadline.hpp"

namespace cubin::data {

/// What a verdict needs to know of a trial's buffers, wherever they are. Both functions may evaluate expressions, and
/// throw what expr::Evaluator does.
class Evidence {
 public:
  virtual ~Evidence() = default;

  /// Of a buffer that has an `expect`, or that must stay as it was.
  virtual Survey survey(std::size_t buffer, const Deadline& deadline) = 0;

  /// As signs_of_assertion gives them.
  virtual unsigned weigh_assertion(std::size_t assertion, const Deadline& deadline) = 0;
};

}  // namespace cubin::data
