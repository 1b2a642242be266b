// What an expression reads.
#pragma once

#include <exception>

#include "numeric/layout.hpp"
#include "numeric/number.hpp"

namespace cubin::expr {

/// Gives elements that are not in an array in host memory. Only the exact evaluator uses it.
class ElementReader {
 public:
  virtual ~ElementReader() = default;
  [[nodiscard]] virtual numeric::Number read(bool is_final, std::uint64_t index) const = 0;
};

/// What an expression can see of a buffer. Contents that are not known, as when nothing is launched, are null.
struct BufferView {
  const numeric::Layout* layout = nullptr;
  const std::uint8_t* initial = nullptr;
  const std::uint8_t* final = nullptr;
  const std::uint8_t* unwritten = nullptr;  ///< A flag for each element that no kernel wrote. Null if there is none.
  std::uint64_t address = 0;
  const ElementReader* reader = nullptr;  ///< For the contents that are null.
};

/// Thrown when `final` reads an element that no kernel wrote. The kernel is at fault, not the spec.
struct UnwrittenRead : std::exception {
  UnwrittenRead(std::size_t read_buffer, std::uint64_t read_index) : buffer(read_buffer), index(read_index) {}

  std::size_t buffer;
  std::uint64_t index;
};

}  // namespace cubin::expr
