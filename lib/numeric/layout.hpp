#pragma once

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "numeric/element_type.hpp"

namespace cubin::numeric {

using Coordinates = std::array<std::uint64_t, kMaxAxes>;

/// A named, row-major array, without its contents.
struct Layout {
  std::string name;
  ElementType type = ElementType::u8;
  std::vector<std::uint64_t> shape;
  std::uint64_t count = 0;  ///< The product of the shape.

  [[nodiscard]] std::uint64_t size_in_bytes() const { return count * size_of(type); }

  [[nodiscard]] Coordinates coordinates_of(std::uint64_t index) const {
    Coordinates coordinates{};
    for (std::size_t axis = shape.size(); axis-- > 1;) {
      coordinates[axis] = index % shape[axis];
      index /= shape[axis];
    }
    coordinates[0] = index;
    return coordinates;
  }

  /// "y[3, 17]"
  [[nodiscard]] std::string element_name(std::uint64_t index) const;
};

/// The bits of one element of an array.
inline std::uint64_t load_element(ElementType type, const std::uint8_t* array, std::uint64_t index) {
  const auto load = [&]<typename Word>(Word word) {
    std::memcpy(&word, array + index * sizeof word, sizeof word);
    return std::uint64_t{word};
  };
  switch (size_of(type)) {
    case 1: return array[index];
    case 2: return load(std::uint16_t{});
    case 4: return load(std::uint32_t{});
    default: return load(std::uint64_t{});
  }
}

inline void store_element(ElementType type, std::uint8_t* array, std::uint64_t index, std::uint64_t bits) {
  const auto store = [&]<typename Word>(Word word) { std::memcpy(array + index * sizeof word, &word, sizeof word); };
  switch (size_of(type)) {
    case 1: return store(static_cast<std::uint8_t>(bits));
    case 2: return store(static_cast<std::uint16_t>(bits));
    case 4: return store(static_cast<std::uint32_t>(bits));
    default: return store(bits);
  }
}

}  // namespace cubin::numeric
