// The binary layout of DLPack 1. Distributions' headers are older than its versioned tensors and its function table.
#pragma once

#include <cstdint>

namespace cubin::python::dlpack {

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint64_t kReadOnlyFlag = 1;
inline constexpr std::uint64_t kCopiedFlag = 2;

enum class Place : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

enum class TypeCode : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  e4m3 = 10,
  e5m2 = 12,
  e8m0 = 14,
  e2m1 = 17,
};

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct Tensor {
  void* data;
  Place place;
  std::int32_t device;
  std::int32_t axes;
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Null for a contiguous tensor.
  std::uint64_t byte_offset;
};

/// In a capsule named "dltensor_versioned". One named "dltensor" starts with its Tensor.
struct VersionedTensor {
  Version version;
  void* owner;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

/// In a capsule that is an array type's `__dlpack_c_exchange_api__`. The functions return 0, or set a Python error.
struct ExchangeApi {
  Version version;
  const ExchangeApi* older;
  void* allocate;
  int (*export_managed)(void* object, VersionedTensor** tensor);
  void* import_managed;
  int (*view)(void* object, Tensor* tensor);  ///< May be null. It is quicker, but gives no flags.
  int (*current_stream)(Place place, std::int32_t device, void** stream);
};

}  // namespace cubin::python::dlpack
