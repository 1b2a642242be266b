// The arithmetic of mma, wmma and wgmma.
//
// All three cut their matrices into tiles of 8 rows, and take B as its transpose. A tile of A or B has 16 bytes in each
// row, so it is one register, in which four lanes share a row. A tile of sums has 8 columns, two in each lane.
//
// Each sum starts as its accumulator, gains its products in double in the order of k, and is rounded once. PTX does not
// say how tensor cores round. The host's vectors run across sums, never along one, so every host gives the same bits.
#pragma once

#include <algorithm>

#include "emulator/lanes.hpp"
#include "numeric/element_type.hpp"

namespace cubin::emulator {

inline constexpr unsigned kTileRows = 8;
inline constexpr unsigned kTileRowBytes = 16;

/// How many columns a tile of A or B has. One of f64 takes two registers.
constexpr unsigned tile_depth(numeric::ElementType type) { return std::max(kTileRowBytes / size_of(type), 4U); }

/// An 8 x 8 matrix of 16-bit elements is one register, whose bytes are its rows in order.
inline VectorRegister transposed(const VectorRegister& tile) {
  using Halves = std::array<std::uint16_t, kTileRows * kTileRows>;
  // Each round rotates the bits of an element's index by one, and is a few vector instructions.
  const auto interleaved = [](const Halves& elements) {
    Halves result;
    for (std::size_t index = 0; index < elements.size() / 2; ++index) {
      result[2 * index] = elements[index];
      result[2 * index + 1] = elements[index + elements.size() / 2];
    }
    return result;
  };
  return std::bit_cast<VectorRegister>(interleaved(interleaved(interleaved(std::bit_cast<Halves>(tile)))));
}

/// Eight rows of A, or eight columns of B, by k and then by row.
struct Strip {
  static constexpr unsigned kMaxDepth = 32;

  /// Decodes a tile into the depths from `first` on. An f32 is taken as tf32.
  void decode(numeric::ElementType type, const VectorRegister* tile, unsigned first);

  /// For a tile of 16-bit elements that has a row for each k.
  void decode_transposed(numeric::ElementType type, const VectorRegister& tile, unsigned first);

  void negate(unsigned depth);

  alignas(64) std::array<std::array<double, kTileRows>, kMaxDepth> values;
};

/// A tile of sums, row after row.
struct Sums {
  static constexpr unsigned register_count(numeric::ElementType type) { return size_of(type) / 2; }

  /// `file` is all of the warp's registers, and `registers` lists the tile's, one for each word.
  void load(numeric::ElementType type, const VectorRegister* file, const RegisterIndex* registers);
  void store(numeric::ElementType type, VectorRegister* file, const RegisterIndex* registers) const;

  /// For factors narrower than f64, whose products are exact.
  void add_products(const Strip& a, const Strip& b, unsigned depth);
  void add_fused_products(const Strip& a, const Strip& b, unsigned depth);

  /// For single bits: adds the number that a row of one tile has in common with a row of the other.
  void add_common_bits(const VectorRegister& a, const VectorRegister& b);

  /// Clamps to the range of s32.
  void saturate();

  alignas(64) std::array<double, std::size_t{kTileRows} * kTileRows> values;
};

}  // namespace cubin::emulator
