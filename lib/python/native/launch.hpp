// A launch from Python: its keywords, its arguments, its GPU and its stream.
#pragma once

#include <span>

#include "cubin/launcher.hpp"
#include "python/native/arguments.hpp"

namespace cubin::python {

/// A kernel, with what is known of its parameters.
struct TypedKernel {
  Kernel kernel;
  std::string name;
  std::vector<Parameter> parameters;
};

/// An integer, or a sequence of one to three. `what` names it in messages.
Dim3 sizes_in(PyObject* value, std::string_view what);

/// Kernel.launch, with a fast call's arguments: the keywords' values follow the positional ones.
void launch(const TypedKernel& typed, PyObject* const* values, std::size_t positional, PyObject* keywords);

}  // namespace cubin::python
