// The 128 bytes that tell the tensor memory accelerator (TMA) how a tensor lies in global memory, and which box of it
// one copy moves. NVIDIA calls them opaque. This is the layout that CUDA 13.0's driver writes for an H200, and that
// tensormap.replace changes there. Axis 0 is the innermost.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "numeric/element_type.hpp"

namespace cubin::emulator {

class TensorMap {
 public:
  static constexpr unsigned kBytes = 128;
  static constexpr unsigned kUsedBytes = 64;  ///< A copy depends on no others.
  static constexpr unsigned kAlignment = 64;
  static constexpr unsigned kMaxAxes = 5;

  /// With the values that tensormap.replace takes. The driver's API numbers the types differently.
  enum class Field : std::uint8_t {
    address,
    last_axis,       ///< The number of axes, less one.
    box,             ///< This and the next three are given for an axis.
    size,            ///< In elements.
    stride,          ///< In bytes, of the next axis.
    element_stride,  ///< The step from one of a box's elements to the next.
    type,            ///< A Type.
    interleave,      ///< 0 for none, or else the logarithm of its bytes less 3.
    swizzle,         ///< 0 for none, or else the logarithm of its bytes less 4.
    fills_with_nan,
    l2_promotion,  ///< 0 for none, or else the logarithm of its bytes less 5.
  };
  enum class Type : std::uint8_t { u8, u16, u32, i32, u64, i64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz };

  void set(Field field, std::uint64_t value, unsigned axis = 0);
  [[nodiscard]] std::uint64_t get(Field field, unsigned axis = 0) const;

  /// Fills in two words that the driver derives from the rest, and that copies do without.
  void add_summary();

  /// Why no copy can use it, as in "its address is not a multiple of 16". The rest need one that has no defect.
  [[nodiscard]] std::optional<std::string> defect() const;

  [[nodiscard]] unsigned axes() const { return static_cast<unsigned>(get(Field::last_axis)) + 1; }
  [[nodiscard]] numeric::ElementType element_type() const;
  [[nodiscard]] bool is_tf32() const;
  [[nodiscard]] bool flushes_subnormals() const { return static_cast<Type>(get(Field::type)) == Type::f32_ftz; }
  [[nodiscard]] unsigned swizzle_bytes() const { return bytes_of_mode(Field::swizzle, 16); }  ///< Or 0, as is the next.
  [[nodiscard]] unsigned interleave_bytes() const { return bytes_of_mode(Field::interleave, 8); }

  std::array<std::uint32_t, kBytes / 4> words{};

 private:
  [[nodiscard]] unsigned bytes_of_mode(Field field, unsigned unit) const {
    return get(field) != 0 ? unit << get(field) : 0;
  }
};

}  // namespace cubin::emulator
