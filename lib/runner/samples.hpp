#pragma once

#include <vector>

namespace cubin::runner {

/// Times of one piece of work. They are summed up by their median, since a disturbance only ever adds time.
class Samples {
 public:
  void add(double seconds);

  [[nodiscard]] std::size_t count() const { return sorted_.size(); }
  [[nodiscard]] double median() const;

  /// The spread as a share of the median: what the standard deviation would be, were there no outliers.
  [[nodiscard]] double noise() const;

  /// Whether more samples would hardly move the median.
  [[nodiscard]] bool is_settled() const;

 private:
  std::vector<double> sorted_;
};

}  // namespace cubin::runner
