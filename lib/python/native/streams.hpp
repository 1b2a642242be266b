// Which stream a launch goes to.
#pragma once

#include <span>

#include "cubin/launcher.hpp"
#include "python/native/arguments.hpp"

namespace cubin::python {

/// From a framework's stream, or from its handle.
CUstream_st* stream_in(PyObject* value);

/// The current stream of the arrays' frameworks on `device` or, if they have none, of the frameworks that are in use.
CUstream_st* current_stream(std::span<const Argument> arguments, int device);

/// Whether it is an array of a framework that tells no stream, as JAX does not.
inline bool has_hidden_stream(const Argument& argument) {
  return argument.producer != nullptr && argument.producer->exchange == nullptr && !argument.producer->current_stream;
}

}  // namespace cubin::python
