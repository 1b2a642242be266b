#pragma once

#include <vector>

#include "numeric/element_type.hpp"

namespace cubin::emulator {

/// What coordinates outside a texture read. Wrap and mirror go only with normalized coordinates.
enum class AddressMode : std::uint8_t { clamp, wrap, mirror, border };

/// A texture object without its texels, which are row-major, with the channels of each side by side.
struct TextureDescription {
  struct Axis {
    std::uint32_t size = 0;
    AddressMode address = AddressMode::clamp;
  };

  numeric::ElementType type{};  ///< Of a channel: f16, f32, or an integer of up to 32 bits.
  unsigned channels = 1;
  std::vector<Axis> axes{};  ///< One to three, from x on.
  std::uint32_t layers = 0;  ///< 0 if it is not layered.
  bool filters_linearly = false;
  bool has_normalized_coordinates = false;
  bool reads_normalized = false;  ///< Integers are read as floats from 0 or -1 to 1.
  bool is_linear_memory = false;  ///< Not a CUDA array. It has one axis, and takes only integer coordinates.
};

}  // namespace cubin::emulator
