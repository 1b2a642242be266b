#include "python/native/python.hpp"

#include <array>

#include "cubin/launcher.hpp"

namespace cubin::python {
namespace {

void raise_as(const char* name, const Error& error, int cuda_code) {
  const Object type = from_package("_errors", name);
  const Object raised = owned(PyObject_CallFunction(type.get(), "Oi", text_object(error.what()).get(), cuda_code));
  PyErr_SetObject(type.get(), raised.get());
}

const char* exception_name(ErrorKind kind) {
  if (kind == ErrorKind::invalid) return "InvalidError";
  return kind == ErrorKind::fault ? "FaultError" : "UnsupportedError";
}

}  // namespace

std::string_view bytes_in(PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  checked(PyBytes_AsStringAndSize(bytes, &data, &size));
  return {data, static_cast<std::size_t>(size)};
}

std::string_view text_in(PyObject* text) {
  Py_ssize_t size = 0;
  const char* const data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) throw PythonError();
  return {data, static_cast<std::size_t>(size)};
}

std::vector<std::string> texts_in(PyObject* iterable) {
  const Object items = owned(PySequence_Tuple(iterable));
  std::vector<std::string> texts(PyTuple_Size(items.get()));
  Py_ssize_t index = 0;
  for (std::string& text : texts) text = text_in(PyTuple_GetItem(items.get(), index++));
  return texts;
}

Object text_object(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

Object list_object(const std::vector<std::string>& texts) {
  Object list = owned(PyList_New(0));
  for (const std::string& text : texts) checked(PyList_Append(list.get(), text_object(text).get()));
  return list;
}

std::string repr_of(PyObject* object) { return std::string(text_in(owned(PyObject_Repr(object)).get())); }

std::string type_name_of(PyObject* object) {
  return std::string(text_in(attribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__name__").get()));
}

Object from_package(std::string_view module, const char* name) {
  return attribute(owned(PyImport_ImportModule(formatted("cubin_tool.{}", module).c_str())).get(), name);
}

std::string take_error_text() {
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw PythonError();
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const std::array<Object, 3> references{Object(type), Object(value), Object(traceback)};
  return std::string(text_in(owned(PyObject_Str(value)).get()));
}

void raise_in_python() {
  try {
    try {
      throw;
    } catch (const ArgumentError& error) {
      raise_as("ArgumentError", error, 0);
    } catch (const CudaError& error) {
      raise_as(exception_name(error.kind()), error, error.code());
    } catch (const Error& error) {
      raise_as(exception_name(error.kind()), error, 0);
    }
  } catch (const PythonError&) {
    // Making the exception failed, and that error stands in for it.
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace cubin::python
