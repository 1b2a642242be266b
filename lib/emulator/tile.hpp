// Where the bytes of one TMA copy lie, in the tensor and in shared memory.
//
// A box is a stack of rows along axis 0. Shared memory holds them one after another, but no closer than the swizzle's
// span, and the swizzle then permutes their pieces of 16 bytes by the bits of the shared address itself. In an
// interleaved tensor, axis 0 counts slices of 16 or 32 bytes in place of elements, and a box takes one position of
// axis 1, whatever its size there.
#pragma once

#include <functional>

#include "emulator/lanes.hpp"
#include "emulator/tensor_map.hpp"

namespace cubin::emulator {

class Tile {
 public:
  using Corner = std::array<std::int32_t, TensorMap::kMaxAxes>;

  static constexpr unsigned kSharedAlignment = 128;
  /// How a GPU copies an interleaved tensor of more axes has not been measured.
  static constexpr unsigned kMaxInterleavedAxes = 3;

  /// Up to 32 pieces.
  struct Batch {
    Addresses in_tensor{};
    Addresses in_shared{};
    Mask pieces = 0;
    Mask whole = 0;   ///< Those that are within the tensor.
    Mask ragged = 0;  ///< Those in which a row of the tensor ends, after ragged_bytes().
  };

  /// The map must have no defect, and the corner must be at the start of a piece.
  Tile(const TensorMap& map, const Corner& corner);

  /// What a step along axis 0 is, in bytes.
  [[nodiscard]] unsigned unit() const { return unit_; }
  [[nodiscard]] unsigned ragged_bytes() const;

  /// Elements outside the tensor count, but the gaps between rows do not.
  [[nodiscard]] std::uint64_t bytes() const { return rows_ * row_bytes_; }

  /// Whether the box covers just its bytes() of shared memory, from its address on.
  [[nodiscard]] bool is_dense() const { return pitch_ == row_bytes_ && (swizzle_ == 0 || bytes() % swizzle_ == 0); }

  void for_each_batch(std::uint32_t shared_address, const std::function<void(const Batch&)>& visit) const;

 private:
  struct Axis {
    std::int64_t first;
    std::int64_t step;
    std::uint64_t count;
    std::uint64_t size;
    std::uint64_t stride;
  };

  /// The address of the row's element 0. Empty if the row is outside the tensor.
  [[nodiscard]] std::optional<std::uint64_t> start_of(std::uint64_t row) const;

  std::uint64_t address_;
  unsigned axis_count_;
  std::array<Axis, TensorMap::kMaxAxes> axes_{};
  unsigned unit_;
  unsigned swizzle_;
  std::uint64_t rows_ = 1;
  std::uint32_t row_bytes_ = 0;
  std::uint32_t pitch_ = 0;
};

}  // namespace cubin::emulator
