// How the values of each Python type are read. cubin_tool/_readers.py decides that once for each type, so that a launch
// runs no Python code for the types that matter.
#pragma once

#include "numeric/type_names.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/python.hpp"

namespace cubin::python {

/// The C++ side of _readers.Reader.
struct Reader {
  enum class Kind : std::uint8_t { other, integer, real, bytes, address, dlpack, cupy, stream };

  Kind kind = Kind::other;
  std::optional<numeric::NamedType> type{};       ///< Of `bytes`, if they are one number.
  const dlpack::ExchangeApi* exchange = nullptr;  ///< If set, it replaces `read` and `current_stream`.
  Object read{};
  Object current_stream{};
  Object handle_name{};  ///< The attribute that has a stream's handle, if `read` is not needed.
  bool is_never_read_only = false;
};

/// It lasts for good.
const Reader& reader_of(PyObject* value);

/// From a short name, or None.
std::optional<numeric::NamedType> type_named(PyObject* name);

}  // namespace cubin::python
