// Kernels see records interleaved, and four-bit elements two to a byte. Filling, expressions and comparing see each
// field as a dense array instead, with at least a byte for each element. This header moves bytes between the two.
//
// A buffer of a four-bit type is one record with one field.
#pragma once

#include "numeric/element_type.hpp"

namespace cubin::numeric {

/// Where a field lies in an array of records.
struct Field {
  ElementType type = ElementType::u8;
  std::uint64_t count = 0;   ///< Its elements in one record.
  std::uint64_t offset = 0;  ///< In bytes, from the record's start.
  std::uint64_t record_size = 0;
  std::uint64_t records = 0;

  /// All of a four-bit array.
  [[nodiscard]] CUBIN_PORTABLE static Field whole(ElementType type, std::uint64_t count) {
    return {type, count, 0, (count + 1) / 2, 1};
  }

  /// Its bytes in one record.
  [[nodiscard]] CUBIN_PORTABLE std::uint64_t size() const {
    return is_four_bit(type) ? (count + 1) / 2 : count * size_of(type);
  }

  /// The offset in the records of the byte that holds this byte of the dense array.
  [[nodiscard]] CUBIN_PORTABLE std::uint64_t packed_offset(std::uint64_t dense_offset) const {
    const std::uint64_t dense_size = count * size_of(type);
    return dense_offset / dense_size * record_size + offset + dense_offset % dense_size / (is_four_bit(type) ? 2 : 1);
  }

  /// Sets one of the field's bytes in a record. The half that an odd count leaves over is padding, and stays as it is.
  CUBIN_PORTABLE void pack(std::uint64_t record, std::uint64_t byte, const std::uint8_t* dense,
                           std::uint8_t* packed) const {
    const std::uint8_t* const from = dense + record * count * size_of(type);
    const std::uint64_t at = record * record_size + offset + byte;
    if (!is_four_bit(type)) {
      packed[at] = from[byte];
      return;
    }
    const int high = 2 * byte + 1 < count ? from[2 * byte + 1] : packed[at] >> 4;
    packed[at] = static_cast<std::uint8_t>(high << 4 | from[2 * byte]);
  }

  CUBIN_PORTABLE void unpack(std::uint64_t record, std::uint64_t byte, const std::uint8_t* packed,
                             std::uint8_t* dense) const {
    const std::uint8_t from = packed[record * record_size + offset + byte];
    std::uint8_t* const to = dense + record * count * size_of(type);
    if (!is_four_bit(type)) {
      to[byte] = from;
      return;
    }
    to[2 * byte] = from & 0xf;
    if (2 * byte + 1 < count) to[2 * byte + 1] = from >> 4;
  }
};

}  // namespace cubin::numeric
