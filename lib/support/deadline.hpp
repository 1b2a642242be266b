#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace cubin {

/// A time limit, counted from when the object is made.
class Deadline {
 public:
  explicit Deadline(double seconds) : allowance_(seconds) {}

  [[nodiscard]] double allowance() const { return allowance_; }
  [[nodiscard]] double seconds_left() const {
    const double left = allowance_ - std::chrono::duration<double>(Clock::now() - start_).count();
    if (left <= 0) any_has_passed_ = true;
    return std::max(0.0, left);
  }
  [[nodiscard]] bool has_passed() const { return seconds_left() == 0; }

  /// Whether this process has found any deadline passed since the last call. If not, nothing that it did depended on
  /// how busy the machine was.
  static bool take_any_has_passed() { return any_has_passed_.exchange(false); }

 private:
  using Clock = std::chrono::steady_clock;

  static inline std::atomic<bool> any_has_passed_ = false;

  double allowance_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cubin
