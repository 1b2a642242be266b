#include "python/native/streams.hpp"

#include <cuda.h>

namespace cubin::python {
namespace {

/// The legacy default stream has two handles.
CUstream normalized(void* handle) { return handle != CU_STREAM_LEGACY ? static_cast<CUstream>(handle) : nullptr; }

/// The driver would crash on a number that is no handle, such as a stream's index.
CUstream from_number(PyObject* number) {
  constexpr std::intptr_t kPageSize = 4096;
  void* const handle = address_in(number);
  const bool is_default = handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  if (!is_default && reinterpret_cast<std::intptr_t>(handle) < kPageSize)
    refuse_argument("`stream` takes a stream or its handle, but got {}", repr_of(number));
  return normalized(handle);
}

CUstream current_stream_of(const Reader& producer, int device) {
  if (producer.exchange == nullptr)
    return stream_in(call(producer.current_stream.get(), owned(PyLong_FromLong(device)).get()).get());
  void* handle = nullptr;
  if (producer.exchange->current_stream(dlpack::Place::cuda, device, &handle) != 0) throw PythonError();
  return normalized(handle);
}

}  // namespace

CUstream_st* stream_in(PyObject* value) {
  if (PyLong_CheckExact(value)) return from_number(value);
  const Reader& reader = reader_of(value);
  if (reader.kind != Reader::Kind::stream)
    refuse_argument("`stream` takes a stream or its handle, but got a value of type {}", type_name_of(value));
  const Object handle =
      reader.handle_name ? attribute(value, reader.handle_name.get()) : call(reader.read.get(), value);
  return normalized(address_in(handle.get()));
}

CUstream_st* current_stream(std::span<const Argument> arguments, int device) {
  const Reader* asked = nullptr;
  CUstream stream = nullptr;
  for (const Argument& argument : arguments) {
    if (argument.producer == nullptr || argument.producer == asked || has_hidden_stream(argument)) continue;
    CUstream theirs = current_stream_of(*argument.producer, device);
    if (asked != nullptr && theirs != stream)
      refuse_argument("the arrays' frameworks have different current streams; choose one with `stream`");
    asked = argument.producer;
    stream = theirs;
  }
  if (asked != nullptr) return stream;
  static PyObject* ambient = nullptr;  // An initialiser's guard would deadlock: an import lets other threads run.
  if (ambient == nullptr) ambient = from_package("_readers", "ambient_stream").release();
  return stream_in(call(ambient, owned(PyLong_FromLong(device)).get()).get());
}

}  // namespace cubin::python
