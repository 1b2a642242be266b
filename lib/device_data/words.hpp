// The numbers that a program reads from constant memory. None is in its text, so one compilation serves a sweep.
#pragma once

#include <vector>

#include "numeric/element_type.hpp"
#include "support/format.hpp"

namespace cubin::device_data {

class Words {
 public:
  // The slots that are set for each trial.
  static constexpr std::size_t kTrial = 0;
  static constexpr std::size_t address(std::size_t buffer) { return 1 + 4 * buffer; }
  // Where the buffer's contents are read: there, or in a copy.
  static constexpr std::size_t initial(std::size_t buffer) { return address(buffer) + 1; }
  static constexpr std::size_t final(std::size_t buffer) { return address(buffer) + 2; }
  /// As in a CheckJob.
  static constexpr std::size_t unwritten(std::size_t buffer) { return address(buffer) + 3; }

  explicit Words(std::size_t buffer_count) : values_(address(buffer_count)) {}

  // These give code that reads the word.
  static std::string at(std::size_t slot) { return formatted("words[{}]", slot); }
  std::string add(std::uint64_t value) {
    values_.push_back(value);
    return at(values_.size() - 1);
  }
  std::string add(double value) {
    return formatted("bit_cast<double>({})", add(numeric::bit_cast<std::uint64_t>(value)));
  }

  [[nodiscard]] const std::vector<std::uint64_t>& values() const { return values_; }

 private:
  std::vector<std::uint64_t> values_;
};

}  // namespace cubin::device_data
