#include "emulator/texture.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/lanes.hpp"
#include "numeric/layout.hpp"
#include "numeric/number.hpp"
#include "numeric/rounding.hpp"

namespace cubin::emulator {
namespace {

/// For a border, the index stays outside.
std::int64_t addressed(std::int64_t index, const TextureDescription::Axis& axis) {
  const std::int64_t size = axis.size;
  const auto modulo = [index](std::int64_t period) { return (index % period + period) % period; };
  switch (axis.address) {
    case AddressMode::clamp: return std::clamp<std::int64_t>(index, 0, size - 1);
    case AddressMode::wrap: return modulo(size);
    case AddressMode::mirror: return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
    case AddressMode::border: break;
  }
  return index;
}

/// The channels that the texture lacks are undefined.
Texel zero_texel(unsigned channels) {
  Texel texel{kUndefinedWord, kUndefinedWord, kUndefinedWord, kUndefinedWord};
  std::fill_n(texel.begin(), channels, 0);
  return texel;
}

std::uint32_t f32_bits_of(double value) {
  return static_cast<std::uint32_t>(encode_float(numeric::ElementType::f32, value));
}

}  // namespace

Texel Texture::fetch(const Indexes& indexes, std::uint32_t layer) const {
  Texel texel = zero_texel(description_.channels);
  std::uint64_t flat = description_.layers == 0 ? 0 : std::min(layer, description_.layers - 1);
  for (std::size_t axis = description_.axes.size(); axis-- > 0;) {
    const auto index = static_cast<std::uint64_t>(indexes[axis]);
    if (index >= description_.axes[axis].size) return texel;
    flat = flat * description_.axes[axis].size + index;
  }
  for (unsigned channel = 0; channel < description_.channels; ++channel)
    texel[channel] = read_element(flat * description_.channels + channel);
  return texel;
}

Texel Texture::sample(const Coordinates& coordinates, std::uint32_t layer) const {
  if (description_.filters_linearly) return blend(footprint_of(coordinates), layer);
  Indexes indexes{};
  for (std::size_t axis = 0; axis < description_.axes.size(); ++axis)
    indexes[axis] = static_cast<std::int64_t>(std::floor(in_texels(coordinates, axis)));
  return fetch_addressed(indexes, layer);
}

Texel Texture::gather(const Coordinates& coordinates, std::uint32_t layer, unsigned channel) const {
  const Indexes first = footprint_of(coordinates).first;
  const auto at = [&](int x, int y) { return fetch_addressed({first[0] + x, first[1] + y, 0}, layer)[channel]; };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

double Texture::in_texels(const Coordinates& coordinates, std::size_t axis) const {
  constexpr double kFarOutside = 0x1p30;  // Even, as every larger float is, so wrapping and mirroring are unaffected.
  const double coordinate = coordinates[axis];
  if (std::isnan(coordinate)) return 0;
  const double scale = description_.has_normalized_coordinates ? description_.axes[axis].size : 1;
  return std::clamp(coordinate, -kFarOutside, kFarOutside) * scale;
}

// The hardware rounds each coordinate to 8 fractional bits. A texel's centre is half a texel in.
Texture::Footprint Texture::footprint_of(const Coordinates& coordinates) const {
  constexpr double kSteps = 256;
  Footprint footprint;
  for (std::size_t axis = 0; axis < description_.axes.size(); ++axis) {
    const double position = std::floor((in_texels(coordinates, axis) - 0.5) * kSteps + 0.5) / kSteps;
    footprint.first[axis] = static_cast<std::int64_t>(std::floor(position));
    footprint.weights[axis] = position - std::floor(position);
  }
  return footprint;
}

Texel Texture::blend(const Footprint& footprint, std::uint32_t layer) const {
  const std::size_t axes = description_.axes.size();
  std::array<double, 4> sums{};
  for (unsigned corner = 0; corner < 1U << axes; ++corner) {
    Indexes indexes = footprint.first;
    double weight = 1;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const bool is_next = (corner >> axis & 1) != 0;
      indexes[axis] += is_next ? 1 : 0;
      weight *= is_next ? footprint.weights[axis] : 1 - footprint.weights[axis];
    }
    if (weight == 0) continue;  // A NaN or an infinity there must not spread.
    const Texel texel = fetch_addressed(indexes, layer);
    for (unsigned channel = 0; channel < description_.channels; ++channel)
      sums[channel] += weight * std::bit_cast<float>(texel[channel]);
  }
  Texel blended = zero_texel(description_.channels);
  std::transform(sums.begin(), sums.begin() + description_.channels, blended.begin(), f32_bits_of);
  return blended;
}

Texel Texture::fetch_addressed(Indexes indexes, std::uint32_t layer) const {
  for (std::size_t axis = 0; axis < description_.axes.size(); ++axis)
    indexes[axis] = addressed(indexes[axis], description_.axes[axis]);
  return fetch(indexes, layer);
}

std::uint32_t Texture::read_element(std::uint64_t index) const {
  const numeric::ElementType type = description_.type;
  const std::uint64_t bits = load_element(type, texels_.data(), index);
  if (type == numeric::ElementType::f32) return static_cast<std::uint32_t>(bits);
  if (is_float(type)) return f32_bits_of(decode_float(type, bits));
  const numeric::Integer value = decode_integer(type, bits);
  if (!description_.reads_normalized) return static_cast<std::uint32_t>(value.wrapped());
  return f32_bits_of(std::max(-1.0, value.to_double() / greatest_of(type).to_double()));
}

}  // namespace cubin::emulator
