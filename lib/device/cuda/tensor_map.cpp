#include "device/cuda/tensor_map.hpp"

#include "launcher/driver.hpp"

namespace cubin::device {
namespace {

/// The type matters for reductions. Those that TMA lacks travel as unsigned integers of their size.
CUtensorMapDataType data_type_of(numeric::ElementType type) {
  using enum numeric::ElementType;
  switch (type) {
    case i16:
    case u16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case i32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case u32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case i64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case u64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case f16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case bf16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case f32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case f64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

CUtensorMapSwizzle swizzle_of(unsigned bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

}  // namespace

// CUDA lists the axes from the fastest to the slowest.
Bytes encode_cuda_tensor_map(const TensorMap& map, Address buffer) {
  const std::vector<cuuint64_t> extents(map.shape.rbegin(), map.shape.rend());
  const std::vector<cuuint32_t> box(map.box.rbegin(), map.box.rend());
  const std::vector<cuuint32_t> steps(box.size(), 1);
  std::vector<cuuint64_t> strides;
  strides.reserve(extents.size());
  for (const cuuint64_t extent : extents)
    strides.push_back(extent * (strides.empty() ? size_of(map.type) : strides.back()));

  CUtensorMap encoded{};
  static_assert(sizeof encoded == TensorMap::kEncodedSize);
  detail::check(detail::driver().cuTensorMapEncodeTiled(
                    &encoded, data_type_of(map.type), static_cast<cuuint32_t>(box.size()),
                    reinterpret_cast<void*>(buffer),  // NOLINT(performance-no-int-to-ptr)
                    extents.data(), strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                    swizzle_of(map.swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                "cannot make a tensor map");
  return {bytes_of(encoded).begin(), bytes_of(encoded).end()};
}

}  // namespace cubin::device
