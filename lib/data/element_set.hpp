#pragma once

#include <string>
#include <vector>

#include "numeric/layout.hpp"

namespace cubin::data {

/// A summary of some of a buffer's elements, of fixed size however many there are. Their pattern often gives the bug
/// away: a tail means a missing remainder loop, every 32nd a lane.
class ElementSet {
 public:
  static constexpr std::size_t kListed = 4;

  explicit ElementSet(const numeric::Layout& layout) : layout_(&layout) {}

  /// In ascending order.
  void add(std::uint64_t index);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] const std::vector<std::uint64_t>& first_few() const { return first_few_; }

  /// Such as "the last 3", "one in every 32, from 31 on" or "all within y[5, :]". Empty if nothing stands out.
  [[nodiscard]] std::string pattern() const;

 private:
  [[nodiscard]] std::string bounding_box() const;

  const numeric::Layout* layout_;
  std::uint64_t count_ = 0;
  std::vector<std::uint64_t> first_few_;
  std::uint64_t last_ = 0;
  std::uint64_t step_ = 0;  // The greatest common divisor of the gaps.
  numeric::Coordinates low_{};
  numeric::Coordinates high_{};
};

}  // namespace cubin::data
