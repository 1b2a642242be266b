#pragma once

#include <array>
#include <numeric>

#include "result/result.hpp"

namespace cubin::report {

/// The number of cases with each status.
class Tally {
 public:
  void add(Status status) { ++counts_.at(static_cast<std::size_t>(status)); }
  [[nodiscard]] std::size_t count(Status status) const { return counts_.at(static_cast<std::size_t>(status)); }

  [[nodiscard]] std::size_t total() const { return std::accumulate(counts_.begin(), counts_.end(), std::size_t{0}); }

 private:
  std::array<std::size_t, 5> counts_{};
};

}  // namespace cubin::report
