#pragma once

#include <algorithm>
#include <chrono>

namespace cubin {

/// A time limit, counted from when the object is made.
class Deadline {
 public:
  explicit Deadline(double seconds) : allowance_(seconds) {}

  [[nodiscard]] double allowance() const { return allowance_; }
  [[nodiscard]] double seconds_left() const {
    return std::max(0.0, allowance_ - std::chrono::duration<double>(Clock::now() - start_).count());
  }
  [[nodiscard]] bool has_passed() const { return seconds_left() == 0; }

 private:
  using Clock = std::chrono::steady_clock;

  double allowance_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cubin
