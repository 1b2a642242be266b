#pragma once

#include "result/result.hpp"

namespace cubin {

/// Ends a case from outside its process. A hung kernel cannot be stopped from within its process, and may block any
/// driver call.
class Watchdog {
 public:
  virtual ~Watchdog() = default;

  /// Unless disarm() or another arm() comes within `seconds`, the case ends, with `if_expired` as its result.
  virtual void arm(double seconds, const Result& if_expired) = 0;
  virtual void disarm() = 0;

  /// What the kernels have printed since the last call.
  virtual std::string take_output() = 0;

  /// The result so far, if an earlier process left this case with Result::resume_at.
  virtual std::optional<Result> take_unfinished() { return std::nullopt; }
};

}  // namespace cubin
