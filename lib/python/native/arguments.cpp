#include "python/native/arguments.hpp"

#include <cmath>

#include "numeric/number.hpp"
#include "numeric/rounding.hpp"

namespace cubin::python {
namespace {

using numeric::ElementType;
using numeric::Integer;
using numeric::NamedType;
using Kind = Parameter::Kind;

constexpr std::size_t kPointerSize = sizeof(void*);

bool is_same(NamedType a, NamedType b) { return a.element == b.element && a.is_complex == b.is_complex; }

bool may_be_pointer(const Parameter& parameter) {
  if (parameter.kind == Kind::pointer) return true;
  return (parameter.kind == Kind::unknown || parameter.kind == Kind::integer) &&
         (parameter.size == kPointerSize || parameter.size == 0);
}

[[noreturn]] void refuse_mismatch(const Parameter& parameter, std::string_view got) {
  if (parameter.kind == Kind::pointer)
    refuse_argument("it takes an array, None, or an address as a ctypes.c_void_p, but got {}", got);
  if (parameter.kind == Kind::scalar) refuse_argument("it takes {}, but got {}", name_of(*parameter.type), got);
  if (parameter.kind == Kind::integer) refuse_argument("it takes an integer, but got {}", got);
  refuse_argument("it takes {}, such as a NumPy scalar or a ctypes structure, but got {}",
                  parameter.size != 0 ? counted(parameter.size, "byte") : "bytes", got);
}

[[noreturn]] void refuse_number(PyObject* value, const Parameter& parameter) {
  const std::string got = formatted("the Python {} {}", type_name_of(value), repr_of(value));
  if (parameter.kind != Kind::unknown) refuse_mismatch(parameter, got);
  refuse_argument(
      "the module does not tell its type, so {} is not converted; pass a NumPy or ctypes scalar, or give "
      "Module.kernel a signature",
      got);
}

/// Empty beyond 64 bits.
std::optional<Integer> integer_in(PyObject* value) {
  int overflow = 0;
  const long long small = checked(PyLong_AsLongLongAndOverflow(value, &overflow));
  if (overflow == 0) return small;
  const unsigned long long large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  return std::nullopt;
}

std::uint64_t float_bits(PyObject* value, const numeric::Number& number, ElementType type) {
  const std::uint64_t bits = numeric::encode(type, number);
  if (type == ElementType::f64) return bits;
  // The wider types overflow to infinity, and those of one byte saturate.
  const double size = std::fabs(numeric::to_double(number));
  const bool overflows = size_of(type) == 1 ? size > numeric::decode_float(type, numeric::largest_finite(type))
                                            : std::isfinite(size) && std::isinf(numeric::decode_float(type, bits));
  if (overflows) refuse_argument("{} is beyond the range of {}", repr_of(value), name_of(type));
  return bits;
}

std::uint64_t bits_of_real(PyObject* value, const Parameter& parameter) {
  if (parameter.kind != Kind::scalar || !is_float(parameter.type->element)) refuse_number(value, parameter);
  return float_bits(value, checked(PyFloat_AsDouble(value)), parameter.type->element);
}

std::uint64_t bits_of_integer(PyObject* value, const Parameter& parameter) {
  if (parameter.kind != Kind::scalar && parameter.kind != Kind::integer) refuse_number(value, parameter);
  const std::optional<Integer> integer = integer_in(value);
  Integer least;
  Integer greatest;
  if (parameter.kind == Kind::integer) {
    const Integer::Magnitude count = Integer::Magnitude{1} << (8 * parameter.size);
    least = Integer(count / 2, /*negative=*/true);
    greatest = Integer(count - 1, /*negative=*/false);
  } else if (const ElementType type = parameter.type->element; is_float(type)) {
    return integer ? float_bits(value, *integer, type) : bits_of_real(value, parameter);
  } else {
    least = numeric::least_of(type);
    greatest = numeric::greatest_of(type);
  }
  if (!integer || *integer < least || *integer > greatest)
    refuse_argument("it holds {} to {}, but got {}", least.text(), greatest.text(), repr_of(value));
  return integer->wrapped();
}

/// Whether a value with this reader may be passed, if it has the right size.
bool suits(const Reader& reader, const Parameter& parameter) {
  const bool is_wide_integer = parameter.kind == Kind::scalar && parameter.type->element == ElementType::u64;
  if (reader.kind == Reader::Kind::address) return parameter.kind != Kind::scalar || is_wide_integer;
  if (!reader.type) return true;
  switch (parameter.kind) {
    case Kind::pointer: return reader.type->element == ElementType::u64;
    case Kind::scalar: return is_same(*reader.type, *parameter.type);
    case Kind::integer: return !is_float(reader.type->element);
    default: return true;
  }
}

void from_bytes(PyObject* value, const Reader& reader, const Parameter& parameter, Argument& into) {
  if (!suits(reader, parameter)) refuse_mismatch(parameter, "a value of type " + type_name_of(value));
  into.owner = reader.read ? call(reader.read.get(), value) : owned(PyBytes_FromObject(value));
  const std::string_view bytes = bytes_in(into.owner.get());
  if (parameter.size != 0 && bytes.size() != parameter.size) {
    refuse_argument("it takes {}, but got {}, of type {}", counted(parameter.size, "byte"), bytes.size(),
                    type_name_of(value));
  }
  into.bytes = bytes.data();
}

void from_array(PyObject* value, const Reader& reader, const Parameter& parameter, bool allows_strides,
                Argument& into) {
  if (!may_be_pointer(parameter)) refuse_mismatch(parameter, "an array");
  Array array = read_array(value, reader);
  if (parameter.type && !(array.type && is_same(*array.type, *parameter.type))) {
    refuse_argument("it takes an array of {}, but got one of {}", name_of(*parameter.type),
                    array.type ? name_of(*array.type) : "another type");
  }
  if (!array.is_contiguous && !allows_strides)
    refuse_argument("the array is not contiguous; launch with strided=True if the kernel is given its strides");
  if (array.is_read_only && parameter.is_written)
    refuse_argument("the array is read-only, but the kernel may write it");
  into.bits = reinterpret_cast<std::uintptr_t>(array.data);
  into.owner = std::move(array.capsule);
  into.producer = &reader;
  if (array.device) into.device = *array.device;
}

}  // namespace

Parameter read_parameter(PyObject* parameter) {
  return {std::string(text_in(owned(PyObject_Str(parameter)).get())),
          checked(PyLong_AsSize_t(attribute(parameter, "size").get())),
          static_cast<Kind>(checked(PyLong_AsLong(attribute(parameter, "kind").get()))),
          type_named(attribute(parameter, "element").get()), is_true(attribute(parameter, "is_written").get())};
}

void convert(PyObject* value, const Parameter& parameter, bool allows_strides, Argument& into) {
  if (value == Py_None) {
    if (!may_be_pointer(parameter)) refuse_mismatch(parameter, "None");
    return;
  }
  const Reader& reader = reader_of(value);
  switch (reader.kind) {
    case Reader::Kind::integer: into.bits = bits_of_integer(value, parameter); return;
    case Reader::Kind::real: into.bits = bits_of_real(value, parameter); return;
    case Reader::Kind::bytes:
    case Reader::Kind::address: return from_bytes(value, reader, parameter, into);
    case Reader::Kind::dlpack:
    case Reader::Kind::cupy: return from_array(value, reader, parameter, allows_strides, into);
    default: refuse_mismatch(parameter, "a value of type " + type_name_of(value));
  }
}

}  // namespace cubin::python
