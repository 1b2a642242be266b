#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace cubin::timing {

/// Measured times of one piece of work. The median stands for them, since a disturbance only ever adds time.
class Samples {
 public:
  void add(double seconds) { sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), seconds), seconds); }

  [[nodiscard]] std::size_t count() const { return sorted_.size(); }
  [[nodiscard]] double median() const { return (sorted_.at((count() - 1) / 2) + sorted_.at(count() / 2)) / 2; }

  /// The standard deviation as a share of the median, estimated from the quartiles so that outliers do not count.
  [[nodiscard]] double noise() const {
    constexpr double kQuartileRangeOfNormal = 1.349;
    const double quartile_range = sorted_.at(count() - 1 - count() / 4) - sorted_.at(count() / 4);
    return median() > 0 ? quartile_range / kQuartileRangeOfNormal / median() : 0;
  }

  /// Whether more samples would hardly move the median.
  [[nodiscard]] bool is_settled() const {
    constexpr std::size_t kLeastCount = 30;
    constexpr double kErrorOfMedianToMean = 1.253;
    constexpr double kTolerableError = 0.002;
    return count() >= kLeastCount && kErrorOfMedianToMean * noise() / std::sqrt(count()) <= kTolerableError;
  }

 private:
  std::vector<double> sorted_;
};

}  // namespace cubin::timing
