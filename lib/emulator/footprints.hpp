// Where a warp's lanes are in some storage, when each accesses kSize bytes. Both kinds have the same methods, for
// direct_access.hpp. Values lie lane after lane, as in a Payload.
#pragma once

#include <cstring>

#include "emulator/octets.hpp"
#include "emulator/transaction.hpp"

namespace cubin::emulator {

/// As much of a lane's bytes as fits a word.
template <unsigned kSize>
[[gnu::always_inline]] inline std::uint32_t word_at(const std::uint8_t* bytes) {
  std::conditional_t<kSize == 1, std::uint8_t, std::conditional_t<kSize == 2, std::uint16_t, std::uint32_t>> word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// All lanes take part, and those of an octet are at consecutive places or, if kStride is 0, at the same word. An octet
/// is often within one row of a tile when a warp is not.
template <unsigned kSize, unsigned kStride>
struct Rows {
  static constexpr unsigned kRowBytes = kOctetSize * kSize;
  static constexpr std::optional<std::uint8_t> kRowStride = kStride;

  const VectorRegister& addresses;
  std::uint32_t to_offset;  ///< What an address lacks.

  [[nodiscard]] std::uint32_t start(unsigned row) const { return addresses[row * kOctetSize] + to_offset; }

  [[gnu::always_inline]] [[nodiscard]] Span span() const {
    return {std::min(std::min(start(0), start(1)), std::min(start(2), start(3))),
            std::max(std::max(start(0), start(1)), std::max(start(2), start(3))) + (kOctetSize - 1) * kStride + kSize};
  }

  [[gnu::always_inline]] [[nodiscard]] VectorRegister offsets() const {
    VectorRegister offsets;
    for_each_octet([&](unsigned row) { octet_of(offsets, row) = octet_of(addresses, row) + to_offset; });
    return offsets;
  }

  template <typename Target>
  [[gnu::always_inline]] void gather(Target target, const std::uint8_t* memory, std::uint8_t* values) const {
    for_each_octet([&](unsigned row) CUBIN_INLINED {
      if constexpr (kStride == 0) {
        assemble(target, values + row * kRowBytes,
                 [word = word_at<kSize>(memory + start(row))](unsigned) { return word; });
      } else {
        copy_row(values + row * kRowBytes, memory + start(row));
      }
    });
  }

  /// The next warps mostly go on where this one ends, but too slowly for the processor to see a stream.
  [[gnu::always_inline]] void prefetch_beyond(const std::uint8_t* memory) const {
    constexpr unsigned kCacheLine = 64;
    constexpr unsigned kWarpsAhead = 8;
    const auto ahead = reinterpret_cast<std::uintptr_t>(memory) + start(0) + kWarpsAhead * kWarpSize * kStride;
    for (unsigned done = 0; done < kWarpSize * kStride; done += kCacheLine)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + done));  // NOLINT(performance-no-int-to-ptr)
  }

  [[gnu::always_inline]] void scatter(std::uint8_t* memory, const std::uint8_t* values) const {
    for_each_octet([&](unsigned row) { copy_row(memory + start(row), values + row * kRowBytes); });
  }

  [[gnu::always_inline]] void buffer(Transaction& transaction, std::uint8_t* memory, const std::uint8_t* values) const {
    for_each_octet(
        [&](unsigned row) { copy_row(transaction.buffer(memory + start(row), kRowBytes), values + row * kRowBytes); });
  }

  template <typename Target>
  [[gnu::always_inline]] bool has_only_zeros(Target target, const std::uint8_t* memory) const {
    if constexpr (kStride == 0) {
      std::uint32_t any = 0;
      for_each_octet([&](unsigned row) { any |= word_at<kSize>(memory + start(row)); });
      return any == 0;
    }
    std::array<std::uint8_t, kWarpSize * kSize> values;
    gather(target, memory, values.data());
    Octet any{};
    for (unsigned octet = 0; octet < kSize; ++octet) any |= octet_at(&values[octet * sizeof any]);
    return is_zero(target, any);
  }

 private:
  /// A compiler splits a memcpy into narrow moves, which the next step's wide loads would have to wait for.
  [[gnu::always_inline]] static void copy_row(std::uint8_t* to, const std::uint8_t* from) {
    if (kSize < 4) std::memcpy(to, from, kRowBytes);
    for (unsigned done = 0; done + sizeof(Octet) <= kRowBytes; done += sizeof(Octet))
      octet_at(to + done) = octet_at(from + done);
  }
};

/// Any lanes at any places. The offsets of the other lanes must be safe to read, and those gather arbitrary values.
template <unsigned kSize>
struct Scattered {
  static constexpr std::optional<std::uint8_t> kRowStride{};

  alignas(Octet) VectorRegister places;
  Mask lanes;

  [[gnu::always_inline]] [[nodiscard]] Span span() const { return span_of(places, lanes, kSize); }
  [[nodiscard]] const VectorRegister& offsets() const { return places; }

  template <typename Target>
  [[gnu::always_inline]] void gather(Target target, const std::uint8_t* memory, std::uint8_t* values) const {
    if constexpr (kSize == 4) {
      for_each_octet([&](unsigned octet) CUBIN_INLINED {
        assemble(target, values + octet * sizeof(Octet),
                 [&](unsigned lane) { return word_at<kSize>(memory + places[octet * kOctetSize + lane]); });
      });
    } else {
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        std::memcpy(values + lane * kSize, memory + places[lane], kSize);
    }
  }

  [[gnu::always_inline]] void scatter(std::uint8_t* memory, const std::uint8_t* values) const {
    for_each_lane(lanes, [&](unsigned lane) { std::memcpy(memory + places[lane], values + lane * kSize, kSize); });
  }

  [[gnu::always_inline]] void buffer(Transaction& transaction, std::uint8_t* memory, const std::uint8_t* values) const {
    for_each_lane(lanes, [&](unsigned lane) {
      std::memcpy(transaction.buffer(memory + places[lane], kSize), values + lane * kSize, kSize);
    });
  }

  template <typename Target>
  [[gnu::always_inline]] bool has_only_zeros(Target /*target*/, const std::uint8_t* memory) const {
    std::uint32_t any = 0;
    for_each_lane(lanes, [&](unsigned lane) {
      for (unsigned done = 0; done < kSize; done += 4) any |= word_at<kSize>(memory + places[lane] + done);
    });
    return any == 0;
  }
};

}  // namespace cubin::emulator
