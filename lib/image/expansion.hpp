#pragma once

#include "support/error.hpp"

namespace cubin::image {

/// Bounds what all of a file's compressed data may come to, so that reading it takes time in step with its size.
class ExpansionBudget {
 public:
  explicit ExpansionBudget(std::uint64_t file_size)
      : limit_(kFreeBytes + kRatio * static_cast<double>(file_size)), file_size_(file_size) {}

  void spend(std::uint64_t bytes) {
    spent_ += static_cast<double>(std::min<std::uint64_t>(bytes, kFreeBytes));  // A larger image is never decompressed.
    if (spent_ > limit_) {
      refuse("its {} bytes claim to hold {:.0f} when decompressed, but the limit is 1 GiB and {} times a file's size",
             file_size_, spent_, kRatio);
    }
  }

 private:
  static constexpr std::uint64_t kFreeBytes = std::uint64_t{1} << 30;
  static constexpr int kRatio = 1000;

  double limit_;
  std::uint64_t file_size_;
  double spent_ = 0;
};

}  // namespace cubin::image
