// DLPack tensors as kernel arguments. With this header, a DLTensor, or a pointer to any of DLPack's tensor types, is
// passed as the address of its first element:
//
//   const cubin::DeviceGuard guard(x.device.device_id);
//   kernel.launch(config, x, cubin::data_of<float>(y), cubin::element_count(x));
//
// A tensor that is not contiguous, not in memory that a GPU reads, or of another major version of DLPack, is refused.
#pragma once

#ifndef DLPACK_DLPACK_H_  // PyTorch and TVM bring copies of their own.
#include <dlpack/dlpack.h>
#endif

#include "cubin/launcher.hpp"

namespace cubin {

inline std::int64_t element_count(const DLTensor& tensor) {
  std::int64_t count = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) count *= tensor.shape[axis];
  return count;
}

/// Row-major, and without gaps.
inline bool is_contiguous(const DLTensor& tensor) {
  if (tensor.strides == nullptr || element_count(tensor) == 0) return true;
  std::int64_t expected = 1;
  for (int axis = tensor.ndim; axis-- > 0; expected *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected) return false;
  }
  return true;
}

/// The first element of a tensor of any layout, for a kernel that is also given the strides.
inline void* strided_data_of(const DLTensor& tensor) {
  const DLDeviceType place = tensor.device.device_type;
  if (place != kDLCUDA && place != kDLCUDAHost && place != kDLCUDAManaged) {
    throw Error(ErrorKind::invalid,
                "a tensor is not in CUDA memory: its DLPack device type is " + std::to_string(place));
  }
  return static_cast<char*>(tensor.data) + tensor.byte_offset;
}

/// The first element of a contiguous tensor. Unless Element is void, the tensor's elements must have its size and, for
/// a built-in type, its kind: float, signed or unsigned.
template <typename Element = void>
Element* data_of(const DLTensor& tensor) {
  if constexpr (!std::is_void_v<Element>) {
    const DLDataType type = tensor.dtype;
    const int code = std::is_floating_point_v<Element> ? kDLFloat : (std::is_signed_v<Element> ? kDLInt : kDLUInt);
    const bool has_code = std::is_arithmetic_v<Element> && !std::is_same_v<std::remove_cv_t<Element>, bool>;
    if (std::size_t{type.bits} * type.lanes != 8 * sizeof(Element) || (has_code && type.code != code)) {
      throw Error(ErrorKind::invalid, "a tensor has other elements than the kernel takes: its DLPack type code is " +
                                          std::to_string(type.code) + ", with " + std::to_string(type.bits) + " bits");
    }
  }
  if (!is_contiguous(tensor)) throw Error(ErrorKind::invalid, "a tensor is not contiguous; see cubin::strided_data_of");
  return static_cast<Element*>(strided_data_of(tensor));
}

template <typename Managed>
const DLTensor& tensor_of(const Managed& managed) {
  return managed.dl_tensor;
}

#ifdef DLPACK_MAJOR_VERSION
/// Another major version has another layout, so a tensor of one is refused before any more of it is read.
inline const DLTensor& tensor_of(const DLManagedTensorVersioned& managed) {
  if (managed.version.major != DLPACK_MAJOR_VERSION) {
    throw Error(ErrorKind::invalid, "a tensor is of DLPack version " + std::to_string(managed.version.major) +
                                        ", but this program reads version " + std::to_string(DLPACK_MAJOR_VERSION));
  }
  return managed.dl_tensor;
}
#endif

template <>
struct KernelArgument<DLTensor> {
  static void* convert(const DLTensor& tensor) { return data_of(tensor); }
  static void* convert(const DLTensor* tensor) { return tensor != nullptr ? data_of(*tensor) : nullptr; }

  template <typename Managed>
  static void* convert(const Managed* tensor) {
    return tensor != nullptr ? data_of(tensor_of(*tensor)) : nullptr;
  }
};

template <>
struct KernelArgument<DLTensor*> : KernelArgument<DLTensor> {};
template <>
struct KernelArgument<const DLTensor*> : KernelArgument<DLTensor> {};
template <>
struct KernelArgument<DLManagedTensor*> : KernelArgument<DLTensor> {};
template <>
struct KernelArgument<const DLManagedTensor*> : KernelArgument<DLTensor> {};

#ifdef DLPACK_MAJOR_VERSION
template <>
struct KernelArgument<DLManagedTensorVersioned*> : KernelArgument<DLTensor> {};
template <>
struct KernelArgument<const DLManagedTensorVersioned*> : KernelArgument<DLTensor> {};
#endif

}  // namespace cubin
