// CPython's stable ABI, with references that release themselves and errors as exceptions.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace cubin::python {

/// Python's error indicator is set.
struct PythonError {};

/// Becomes cubin_tool.ArgumentError.
struct ArgumentError : Error {
  explicit ArgumentError(const std::string& message) : Error(ErrorKind::invalid, message) {}
};

template <typename... Values>
[[noreturn]] void refuse_argument(fmt::format_string<const Values&...> pattern, const Values&... values) {
  throw ArgumentError(formatted(pattern, values...));
}

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};

/// An owned reference.
using Object = std::unique_ptr<PyObject, Release>;

/// Takes what a call of the API returned: a new reference, or null for an error.
inline Object owned(PyObject* result) {
  if (result == nullptr) throw PythonError();
  return Object(result);
}

/// For a call of the API that returns -1 on an error.
template <typename Number>
Number checked(Number result) {
  if (result == static_cast<Number>(-1) && PyErr_Occurred() != nullptr) throw PythonError();
  return result;
}

inline Object none() { return Object(Py_NewRef(Py_None)); }

/// A name that is kept for good, and quick to look up and to compare.
inline PyObject* interned(const char* name) { return owned(PyUnicode_InternFromString(name)).release(); }

inline Object attribute(PyObject* object, PyObject* name) { return owned(PyObject_GetAttr(object, name)); }
inline Object attribute(PyObject* object, const char* name) { return owned(PyObject_GetAttrString(object, name)); }

inline Object call(PyObject* function, PyObject* argument) {
  return owned(PyObject_CallFunctionObjArgs(function, argument, nullptr));
}

inline bool is_true(PyObject* object) { return checked(PyObject_IsTrue(object)) != 0; }

inline void* address_in(PyObject* integer) {
  void* const address = PyLong_AsVoidPtr(integer);
  if (address == nullptr && PyErr_Occurred() != nullptr) throw PythonError();
  return address;
}

/// Valid as long as the object is.
std::string_view bytes_in(PyObject* bytes);
std::string_view text_in(PyObject* text);

std::vector<std::string> texts_in(PyObject* iterable);

/// Bytes that are not UTF-8 are replaced: a compiler's log may quote any file.
Object text_object(std::string_view text);
Object list_object(const std::vector<std::string>& texts);

std::string repr_of(PyObject* object);
std::string type_name_of(PyObject* object);

/// A name in one of the package's own modules.
Object from_package(std::string_view module, const char* name);

/// Clears the error indicator, and returns its message. An interrupt is thrown on instead.
std::string take_error_text();

/// Lets other threads run Python meanwhile.
template <typename Work>
auto without_gil(const Work& work) {
  // Not in a destructor: in a daemon thread of an interpreter that is exiting, taking the lock unwinds the stack.
  PyThreadState* const state = PyEval_SaveThread();
  std::optional<decltype(work())> result;
  std::exception_ptr failure;
  try {
    result.emplace(work());
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (failure) std::rethrow_exception(failure);
  return std::move(*result);
}

/// Raises the exception being handled in Python.
void raise_in_python();

/// The body of a function that Python calls. `work` returns an Object.
template <typename Work>
PyObject* entered(const Work& work) {
  try {
    return work().release();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const std::exception&) {
    raise_in_python();
    return nullptr;
  }
}

}  // namespace cubin::python
