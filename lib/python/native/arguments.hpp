// Checks a Python value against a kernel's parameter, and makes the bytes that the kernel gets.
#pragma once

#include "python/native/arrays.hpp"

namespace cubin::python {

/// The C++ side of cubin_tool.Parameter.
struct Parameter {
  enum class Kind : std::uint8_t { unknown, pointer, scalar, integer, opaque };

  std::string label;
  std::size_t size = 0;  ///< 0 if neither the driver nor the type tells.
  Kind kind = Kind::unknown;
  std::optional<numeric::NamedType> type{};  ///< Of a scalar, or of what a pointer points to.
  bool is_written = false;
};

Parameter read_parameter(PyObject* parameter);

struct Argument {
  std::uint64_t bits = 0;
  const void* bytes = nullptr;       ///< Null if `bits` has the value.
  Object owner{};                    ///< Of the bytes, or of an array's memory.
  const Reader* producer = nullptr;  ///< Set for an array.
  std::optional<int> device{};

  [[nodiscard]] void* value() { return bytes != nullptr ? const_cast<void*>(bytes) : &bits; }
};

/// Fills a new Argument in place, which is quicker than moving one. An ArgumentError does not name the parameter yet.
void convert(PyObject* value, const Parameter& parameter, bool allows_strides, Argument& into);

}  // namespace cubin::python
