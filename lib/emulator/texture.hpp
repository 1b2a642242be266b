// Texture objects, sampled as "Texture Fetching" in the CUDA Programming Guide describes.
#pragma once

#include <array>
#include <map>

#include "emulator/texture_description.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {

/// Four registers' worth. Each is an f32 or an integer, as the texture decides, whatever the instruction asks for.
using Texel = std::array<std::uint32_t, 4>;

class Texture {
 public:
  // From x on. Those beyond the texture's axes are ignored.
  using Indexes = std::array<std::int64_t, 3>;
  using Coordinates = std::array<float, 3>;

  Texture(TextureDescription description, ByteView texels)
      : description_(std::move(description)), texels_(texels.begin(), texels.end()) {}

  [[nodiscard]] const TextureDescription& description() const { return description_; }

  /// Without filtering or address modes: what is outside is 0.
  [[nodiscard]] Texel fetch(const Indexes& indexes, std::uint32_t layer) const;

  [[nodiscard]] Texel sample(const Coordinates& coordinates, std::uint32_t layer) const;

  /// One channel of the four texels that bilinear filtering would blend.
  [[nodiscard]] Texel gather(const Coordinates& coordinates, std::uint32_t layer, unsigned channel) const;

 private:
  /// The first of the texels that linear filtering blends, and along each axis the weight of the next one.
  struct Footprint {
    Indexes first{};
    std::array<double, 3> weights{};
  };

  [[nodiscard]] double in_texels(const Coordinates& coordinates, std::size_t axis) const;
  [[nodiscard]] Footprint footprint_of(const Coordinates& coordinates) const;
  [[nodiscard]] Texel blend(const Footprint& footprint, std::uint32_t layer) const;
  [[nodiscard]] Texel fetch_addressed(Indexes indexes, std::uint32_t layer) const;
  [[nodiscard]] std::uint32_t read_element(std::uint64_t index) const;

  TextureDescription description_;
  Bytes texels_;
};

/// By handle.
using Textures = std::map<std::uint64_t, Texture>;

}  // namespace cubin::emulator
