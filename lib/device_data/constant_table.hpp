// The 64-bit values that generated kernels read from constant memory: addresses, sizes and every number in an
// expression. None is in the kernels' source, so one compilation serves all the cases of a sweep.
#pragma once

#include <vector>

#include "numeric/element_type.hpp"
#include "support/format.hpp"

namespace cubin::device_data {

class ConstantTable {
 public:
  // The first slots are set before each launch: the number of the execution, which selects the poison, and four for
  // each buffer.
  static constexpr std::size_t kExecution = 0;
  static constexpr std::size_t address(std::size_t buffer) { return 1 + 4 * buffer; }
  // The addresses from which expressions read the buffer: its own, or that of a copy.
  static constexpr std::size_t initial(std::size_t buffer) { return address(buffer) + 1; }
  static constexpr std::size_t final(std::size_t buffer) { return address(buffer) + 2; }
  /// The address of flags that mark the elements that may be unwritten. 0 means that all may be.
  static constexpr std::size_t unwritten(std::size_t buffer) { return address(buffer) + 3; }

  explicit ConstantTable(std::size_t buffer_count) : values_(address(buffer_count)) {}

  /// A slot that is set before a launch.
  std::size_t reserve() {
    values_.push_back(0);
    return values_.size() - 1;
  }

  // Each of these returns the source code that reads the value.
  static std::string at(std::size_t slot) { return formatted("constants[{}]", slot); }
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
