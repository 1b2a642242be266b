#pragma once

#include <cstdint>

#include "emulator/address_map.hpp"

namespace cubin::emulator {

/// Where a wgmma's A or B lies in shared memory. The matrix is made of tiles of 8 rows of 16 bytes
/// (instructions/tensor_core.hpp), which PTX calls core matrices: two along k for each strip of 8 rows or columns.
class MatrixDescriptor {
 public:
  /// A transposed matrix has a row of a tile for each k. PTX calls it MN-major.
  MatrixDescriptor(std::uint64_t bits, bool is_transposed)
      : start_(bytes_at(bits, 0)),
        leading_(bytes_at(bits, 16)),
        stride_(bytes_at(bits, 32)),
        base_offset_(bits >> 49 & 7),
        swizzle_bits_((4 - (bits >> 62)) % 4),
        is_transposed_(is_transposed) {}

  /// The address of the first row of a tile, before it is swizzled.
  [[nodiscard]] std::uint32_t tile(unsigned strip, unsigned half) const {
    if (swizzle_bits_ == 0) return start_ + strip * stride_ + half * leading_;
    if (!is_transposed_) return start_ + strip * stride_ + half * kRowBytes;
    return start_ + (strip >> swizzle_bits_) * leading_ + (strip & swizzle_mask()) * kRowBytes + half * stride_;
  }

  /// A swizzle permutes the rows within each 128 bytes, by the position of those in the repeating pattern.
  [[nodiscard]] std::uint32_t row_of(std::uint32_t tile, unsigned row) const {
    const std::uint32_t plain = (tile + (row * kRowBytes << swizzle_bits_)) % kDescribedSharedEnd;
    return plain ^ ((plain / 128 - base_offset_) & swizzle_mask()) * kRowBytes;
  }

 private:
  static constexpr std::uint32_t kRowBytes = 16;

  static std::uint32_t bytes_at(std::uint64_t bits, unsigned position) { return (bits >> position & 0x3fff) * 16; }
  [[nodiscard]] std::uint32_t swizzle_mask() const { return (1U << swizzle_bits_) - 1; }

  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t base_offset_;
  std::uint32_t swizzle_bits_;  // 0 for none, and 1, 2 or 3 for 32, 64 or 128 bytes.
  bool is_transposed_;
};

}  // namespace cubin::emulator
