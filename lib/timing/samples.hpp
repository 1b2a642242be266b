#pragma once

#include <vector>

namespace cubin::timing {

/// Measured times of one piece of work. The median stands for them, since a disturbance only ever adds time.
class Samples {
 public:
  void add(double seconds);

  [[nodiscard]] std::size_t count() const { return sorted_.size(); }
  [[nodiscard]] double median() const;

  /// The standard deviation as a share of the median, estimated from the quartiles so that outliers do not count.
  [[nodiscard]] double noise() const;

  /// Whether more samples would hardly move the median.
  [[nodiscard]] bool is_settled() const;

 private:
  std::vector<double> sorted_;
};

}  // namespace cubin::timing
