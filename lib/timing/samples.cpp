#include "timing/samples.hpp"

#include <algorithm>
#include <cmath>

namespace cubin::timing {

void Samples::add(double seconds) {
  sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), seconds), seconds);
}

double Samples::median() const { return (sorted_.at((count() - 1) / 2) + sorted_.at(count() / 2)) / 2; }

double Samples::noise() const {
  constexpr double kQuartileRangeOfNormal = 1.349;
  const double quartile_range = sorted_.at(count() - 1 - count() / 4) - sorted_.at(count() / 4);
  return median() > 0 ? quartile_range / kQuartileRangeOfNormal / median() : 0;
}

bool Samples::is_settled() const {
  constexpr std::size_t kLeastCount = 30;
  constexpr double kErrorOfMedianToMean = 1.253;
  constexpr double kTolerableError = 0.002;
  return count() >= kLeastCount && kErrorOfMedianToMean * noise() / std::sqrt(count()) <= kTolerableError;
}

}  // namespace cubin::timing
