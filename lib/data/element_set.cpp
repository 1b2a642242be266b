#include "data/element_set.hpp"

#include <algorithm>
#include <numeric>

#include "support/format.hpp"

namespace cubin::data {

void ElementSet::add(std::uint64_t index) {
  const numeric::Coordinates coordinates = layout_->coordinates_of(index);
  if (count_ == 0) low_ = coordinates;
  for (std::size_t axis = 0; axis < layout_->shape.size(); ++axis) {
    low_[axis] = std::min(low_[axis], coordinates[axis]);
    high_[axis] = std::max(high_[axis], coordinates[axis]);
  }
  if (count_ != 0 && step_ != 1) step_ = std::gcd(step_, index - last_);
  if (first_few_.size() < kListed) first_few_.push_back(index);
  last_ = index;
  ++count_;
}

std::string ElementSet::pattern() const {
  if (count_ == 0 || count_ == layout_->count) return "";
  const std::uint64_t first = first_few_.front();
  const bool is_regular = count_ == 1 || (last_ - first) / step_ + 1 == count_;
  const bool is_run = is_regular && step_ <= 1;
  const std::string how_many = count_ == 1 ? "" : formatted(" {}", count_);
  if (is_run && last_ + 1 == layout_->count) return "the last" + how_many;
  if (is_run && first == 0) return "the first" + how_many;
  if (count_ == 1) return "";

  std::string box = bounding_box();
  if (layout_->shape.size() > 1 && !box.empty()) return box;
  if (is_regular && !is_run && count_ > 2) return formatted("one in every {}, from {} to {}", step_, first, last_);
  return box;
}

/// As a NumPy slice, if it leaves out a good part of the buffer or the elements fill it.
std::string ElementSet::bounding_box() const {
  std::vector<std::string> slices;
  std::uint64_t volume = 1;
  for (std::size_t axis = 0; axis < layout_->shape.size(); ++axis) {
    const std::uint64_t length = high_[axis] - low_[axis] + 1;
    volume *= length;
    if (length == layout_->shape[axis]) {
      slices.emplace_back(":");
    } else {
      slices.push_back(length == 1 ? formatted("{}", low_[axis]) : formatted("{}:{}", low_[axis], high_[axis] + 1));
    }
  }
  if (volume != count_ && volume > layout_->count / 2) return "";
  return formatted("{} {}[{}]", volume == count_ ? "exactly" : "all within", layout_->name, joined(slices, ", "));
}

}  // namespace cubin::data
