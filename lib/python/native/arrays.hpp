// Reads what a launch must know of a framework's array.
#pragma once

#include "python/native/readers.hpp"

namespace cubin::python {

struct Array {
  void* data = nullptr;
  std::optional<int> device{};               ///< Empty for pinned and managed memory, which every GPU reads.
  std::optional<numeric::NamedType> type{};  ///< Empty for one that the project has no name for.
  bool is_contiguous = true;
  bool is_read_only = false;
  Object capsule{};  ///< Keeps an exported array's memory.
};

/// With one, no array or stream can be on the wrong GPU, and asking where they are would only cost time.
bool has_several_gpus();

/// Refuses an array that no GPU can read.
Array read_array(PyObject* value, const Reader& reader);

}  // namespace cubin::python
