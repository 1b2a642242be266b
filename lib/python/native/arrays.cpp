#include "python/native/arrays.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "cubin/launcher.hpp"

namespace cubin::python {
namespace {

constexpr const char* kVersioned = "dltensor_versioned";

std::optional<numeric::NamedType> type_of(const dlpack::Tensor& tensor) {
  using Code = dlpack::TypeCode;
  using enum numeric::ElementType;
  struct Row {
    Code code;
    unsigned bits;
    numeric::NamedType type;
  };
  static constexpr auto kRows = std::to_array<Row>({
      {Code::floating, 32, {f32}},
      {Code::floating, 16, {f16}},
      {Code::bfloat, 16, {bf16}},
      {Code::floating, 64, {f64}},
      {Code::signed_integer, 8, {i8}},
      {Code::signed_integer, 16, {i16}},
      {Code::signed_integer, 32, {i32}},
      {Code::signed_integer, 64, {i64}},
      {Code::unsigned_integer, 8, {u8}},
      {Code::unsigned_integer, 16, {u16}},
      {Code::unsigned_integer, 32, {u32}},
      {Code::unsigned_integer, 64, {u64}},
      {Code::boolean, 8, {boolean}},
      {Code::e4m3, 8, {e4m3}},
      {Code::e5m2, 8, {e5m2}},
      {Code::e8m0, 8, {e8m0}},
      {Code::complex, 64, {f32, true}},
      {Code::complex, 128, {f64, true}},
  });
  if (tensor.code == Code::e2m1) return numeric::NamedType{e2m1};  // Two lanes share a byte.
  for (const Row& row : kRows) {
    if (row.code == tensor.code && row.bits == tensor.bits && tensor.lanes == 1) return row.type;
  }
  return std::nullopt;
}

bool is_row_major(const dlpack::Tensor& tensor) {
  if (tensor.strides == nullptr) return true;
  std::int64_t expected = 1;
  for (int axis = tensor.axes; axis-- > 0; expected *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected) return false;
  }
  return true;
}

Array from_tensor(const dlpack::Tensor& tensor) {
  using dlpack::Place;
  if (tensor.place == Place::cpu) refuse_argument("the array is on the CPU, not on a GPU");
  if (tensor.place != Place::cuda && tensor.place != Place::cuda_host && tensor.place != Place::cuda_managed)
    refuse_argument("the array is not in CUDA memory: its DLPack device type is {}", static_cast<int>(tensor.place));
  const bool is_empty = std::ranges::count(std::span(tensor.shape, tensor.axes), 0) != 0;
  if (tensor.data == nullptr && !is_empty) refuse_argument("the array has no memory of its own");
  return {static_cast<char*>(tensor.data) + tensor.byte_offset,
          tensor.place == Place::cuda ? std::optional(tensor.device) : std::nullopt, type_of(tensor),
          is_empty || is_row_major(tensor)};
}

/// The capsule is only borrowed from, and keeps its name, so it still deletes the tensor itself.
Array from_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kVersioned) == 0) {
    const auto* const tensor = static_cast<const dlpack::Tensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    if (tensor == nullptr) throw PythonError();
    return from_tensor(*tensor);
  }
  const auto& managed = *static_cast<const dlpack::VersionedTensor*>(PyCapsule_GetPointer(capsule, kVersioned));
  if (managed.version.major != dlpack::kMajorVersion) {
    refuse_argument("the array is of DLPack version {}, but this package reads version {}", managed.version.major,
                    dlpack::kMajorVersion);
  }
  if ((managed.flags & dlpack::kCopiedFlag) != 0) refuse_argument("the array gave a copy of itself, not its memory");
  Array array = from_tensor(managed.tensor);
  array.is_read_only = (managed.flags & dlpack::kReadOnlyFlag) != 0;
  return array;
}

/// A capsule like that of `__dlpack__`, but made without waiting for a stream.
Object export_through(const dlpack::ExchangeApi& exchange, PyObject* value) {
  dlpack::VersionedTensor* exported = nullptr;
  if (exchange.export_managed(value, &exported) != 0) throw PythonError();
  return owned(PyCapsule_New(exported, kVersioned, [](PyObject* dying) {
    auto* const tensor = static_cast<dlpack::VersionedTensor*>(PyCapsule_GetPointer(dying, kVersioned));
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }));
}

Array from_dlpack(PyObject* value, const Reader& reader) {
  if (reader.exchange != nullptr && reader.exchange->view != nullptr && reader.is_never_read_only) {
    dlpack::Tensor tensor{};
    if (reader.exchange->view(value, &tensor) != 0) throw PythonError();
    return from_tensor(tensor);
  }
  Object capsule =
      reader.exchange != nullptr ? export_through(*reader.exchange, value) : call(reader.read.get(), value);
  Array array = from_capsule(capsule.get());
  array.capsule = std::move(capsule);
  return array;
}

/// NumPy has one object for each dtype that has a name here, so those are remembered by their identity.
std::optional<numeric::NamedType> type_of_dtype(PyObject* dtype, const Reader& reader) {
  constexpr std::size_t kMostRemembered = 64;
  static auto& known = *new std::vector<std::pair<PyObject*, numeric::NamedType>>;
  for (const auto& [object, type] : known) {
    if (object == dtype) return type;
  }
  const std::optional<numeric::NamedType> type = type_named(call(reader.read.get(), dtype).get());
  if (type && known.size() < kMostRemembered) known.emplace_back(Py_NewRef(dtype), *type);
  return type;
}

/// CuPy's attributes take a fraction of the time of its DLPack export, which also refuses records.
Array from_cupy(PyObject* value, const Reader& reader) {
  static PyObject* const data = interned("data");
  static PyObject* const ptr = interned("ptr");
  static PyObject* const device_id = interned("device_id");
  static PyObject* const dtype = interned("dtype");
  static PyObject* const contiguous = interned("_c_contiguous");

  Array array{.type = type_of_dtype(attribute(value, dtype).get(), reader)};
  const Object memory = attribute(value, data);
  array.data = address_in(attribute(memory.get(), ptr).get());
  const long device = has_several_gpus() ? checked(PyLong_AsLong(attribute(memory.get(), device_id).get())) : 0;
  if (device >= 0) array.device = static_cast<int>(device);
  array.is_contiguous = is_true(attribute(value, contiguous).get());
  return array;
}

/// PyTorch conjugates or negates a view by a flag, which DLPack does not carry.
bool has_flag(PyObject* value, const char* method) {
  return PyObject_HasAttrString(value, method) != 0 &&
         is_true(owned(PyObject_CallMethod(value, method, nullptr)).get());
}

}  // namespace

bool has_several_gpus() {
  static const bool has_several = device_count() > 1;
  return has_several;
}

Array read_array(PyObject* value, const Reader& reader) {
  if (reader.kind == Reader::Kind::cupy) return from_cupy(value, reader);
  Array array = from_dlpack(value, reader);
  if (array.type && array.type->is_complex && has_flag(value, "is_conj"))
    refuse_argument("the array is a conjugated view; pass its resolve_conj()");
  // Only the imaginary part of a conjugated view is negated, and that has gaps.
  if (!array.is_contiguous && has_flag(value, "is_neg"))
    refuse_argument("the array is a negated view; pass its resolve_neg()");
  return array;
}

}  // namespace cubin::python
