#include "device/cuda/cuda_objects.hpp"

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

CUtensorMapSwizzle swizzle_of(std::uint64_t bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

CUtensorMapInterleave interleave_of(std::uint64_t bytes) {
  switch (bytes) {
    case 16: return CU_TENSOR_MAP_INTERLEAVE_16B;
    case 32: return CU_TENSOR_MAP_INTERLEAVE_32B;
    default: return CU_TENSOR_MAP_INTERLEAVE_NONE;
  }
}

CUtensorMapL2promotion l2_promotion_of(std::uint64_t bytes) {
  switch (bytes) {
    case 64: return CU_TENSOR_MAP_L2_PROMOTION_L2_64B;
    case 128: return CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    case 256: return CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    default: return CU_TENSOR_MAP_L2_PROMOTION_NONE;
  }
}

}  // namespace

// CUDA lists the axes from the fastest to the slowest.
Bytes encode_cuda_tensor_map(const TensorMap& map, Address buffer) {
  const std::vector<cuuint64_t> extents(map.shape.rbegin(), map.shape.rend());
  const std::vector<cuuint32_t> box(map.box.rbegin(), map.box.rend());
  std::vector<cuuint32_t> steps(map.element_strides.rbegin(), map.element_strides.rend());
  steps.resize(box.size(), 1);
  // They count bytes, and the fastest axis has none. The driver wants an array even when that leaves nothing.
  std::vector<cuuint64_t> strides(map.strides.rbegin() + 1, map.strides.rend());
  strides.push_back(0);
  for (cuuint64_t& stride : strides) stride *= size_of(map.type);

  CUtensorMap encoded{};
  static_assert(sizeof encoded == TensorMap::kEncodedSize);
  detail::check(
      detail::driver().cuTensorMapEncodeTiled(
          &encoded, map.is_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : data_type_of(map.type),
          static_cast<cuuint32_t>(box.size()), pointer_at(buffer + map.offset * size_of(map.type)), extents.data(),
          strides.data(), box.data(), steps.data(), interleave_of(map.interleave_bytes), swizzle_of(map.swizzle_bytes),
          l2_promotion_of(map.l2_promotion_bytes),
          map.fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
      "cannot make a tensor map");
  return {bytes_of(encoded).begin(), bytes_of(encoded).end()};
}

}  // namespace cubin::device
