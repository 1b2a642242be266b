#include "device/cpu/tensor_map.hpp"

#include <bit>

#include "emulator/tensor_map.hpp"

namespace cubin::device {
namespace {

/// Types that TMA lacks travel as unsigned integers of their size.
emulator::TensorMap::Type encoded_type_of(const TensorMap& map) {
  using Type = emulator::TensorMap::Type;
  using enum numeric::ElementType;
  switch (map.type) {
    case i16:
    case u16: return Type::u16;
    case i32: return Type::i32;
    case u32: return Type::u32;
    case i64: return Type::i64;
    case u64: return Type::u64;
    case f16: return Type::f16;
    case bf16: return Type::bf16;
    case f32: return map.is_tf32 ? Type::tf32 : Type::f32;
    case f64: return Type::f64;
    default: return Type::u8;
  }
}

}  // namespace

Bytes encode_cpu_tensor_map(const TensorMap& map, Address buffer) {
  using Field = emulator::TensorMap::Field;
  const auto mode_of = [](std::uint64_t bytes, std::uint64_t least) {
    return static_cast<std::uint64_t>(std::bit_width(bytes / least));
  };
  const auto axes = static_cast<unsigned>(map.shape.size());
  emulator::TensorMap encoded;
  encoded.set(Field::address, buffer + map.offset * size_of(map.type));
  encoded.set(Field::last_axis, axes - 1);
  encoded.set(Field::type, static_cast<unsigned>(encoded_type_of(map)));
  encoded.set(Field::interleave, mode_of(map.interleave_bytes, 16));
  encoded.set(Field::swizzle, mode_of(map.swizzle_bytes, 32));
  encoded.set(Field::l2_promotion, mode_of(map.l2_promotion_bytes, 64));
  encoded.set(Field::fills_with_nan, map.fills_with_nan ? 1 : 0);
  for (unsigned axis = 0; axis < axes; ++axis) {
    const unsigned listed = axes - 1 - axis;
    encoded.set(Field::size, map.shape[listed], axis);
    encoded.set(Field::box, map.box[listed], axis);
    encoded.set(Field::element_stride, map.element_strides.empty() ? 1 : map.element_strides[listed], axis);
    if (axis != 0) encoded.set(Field::stride, map.strides[listed] * size_of(map.type), axis - 1);
  }
  encoded.add_summary();
  return {bytes_of(encoded.words).begin(), bytes_of(encoded.words).end()};
}

}  // namespace cubin::device
