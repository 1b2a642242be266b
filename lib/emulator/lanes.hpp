// A lane is one of the 32 threads of a warp. A VectorRegister holds a 32-bit word for each lane, so an instruction is a
// loop that the host's compiler can vectorise. A 64-bit PTX register takes two in a row, the low half first. Narrower
// values lie in the low bits of a word, and a predicate is a word of all ones or all zeros.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "support/vectorized.hpp"

namespace cubin::emulator {

inline constexpr unsigned kWarpSize = 32;

/// Eight lanes in a row (octets.hpp).
inline constexpr unsigned kOctetSize = 8;
inline constexpr unsigned kOctets = kWarpSize / kOctetSize;

/// A bit for each lane.
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

template <typename T>
using PerLane = std::array<T, kWarpSize>;

using VectorRegister = PerLane<std::uint32_t>;
using RegisterIndex = std::uint32_t;

/// What a register holds when PTX leaves its value undefined: a NaN in every float type.
inline constexpr std::uint32_t kUndefinedWord = 0x7ff77ff7;

enum class Predicate : std::uint32_t { no = 0, yes = ~0U };

constexpr Predicate truth(bool value) { return value ? Predicate::yes : Predicate::no; }

constexpr Mask bit_of(unsigned lane) { return Mask{1} << lane; }
constexpr Mask octet_from(unsigned lane) { return Mask{0xff} << lane; }
constexpr unsigned first_lane(Mask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

/// In ascending order.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first_lane(lanes));
}

inline constexpr VectorRegister kLaneBits = [] {
  VectorRegister bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = bit_of(lane);
  return bits;
}();

/// The lanes in which a predicate is true.
inline Mask mask_of(const VectorRegister& predicate) {
  Mask mask = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) mask |= predicate[lane] & kLaneBits[lane];
  return mask;
}

/// The predicate that is true in these lanes.
inline VectorRegister predicate_of(Mask lanes) {
  VectorRegister predicate;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) predicate[lane] = (~lanes & kLaneBits[lane]) == 0 ? kAllLanes : 0;
  return predicate;
}

inline Mask lanes_equal_to(const VectorRegister& values, std::uint32_t value) {
  VectorRegister is_equal;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) is_equal[lane] = values[lane] == value ? kAllLanes : 0;
  return mask_of(is_equal);
}

/// Splits the lanes into groups that hold the same value, and calls `visit(group, value)` for each.
template <typename Visit>
void for_each_group(Mask lanes, const VectorRegister& values, const Visit& visit) {
  for (Mask group = 0; lanes != 0; lanes &= ~group) {
    const std::uint32_t value = values[first_lane(lanes)];
    group = lanes & lanes_equal_to(values, value);
    visit(group, value);
  }
}

/// A 64-bit integer as registers hold it. Arithmetic on this vectorises with no shuffles.
struct Words {
  std::uint32_t low;
  std::uint32_t high;
};

template <typename T>
[[gnu::always_inline]] inline T get_lane(const VectorRegister* registers, unsigned lane) {
  if constexpr (std::is_same_v<T, Words>) {
    return {registers[0][lane], registers[1][lane]};
  } else if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(std::uint64_t{registers[1][lane]} << 32 | registers[0][lane]);
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(registers[0][lane]);
  } else {
    return static_cast<T>(registers[0][lane]);
  }
}

/// A narrow integer is extended to the word. A float NaN becomes the canonical NaN of a GPU's arithmetic, so
/// code that must keep a NaN's payload moves it as an integer.
template <typename T>
[[gnu::always_inline]] inline Words words_of(T value) {
  if constexpr (std::is_same_v<T, Words>) {
    return value;
  } else if constexpr (sizeof(T) == 8) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
  } else if constexpr (std::is_same_v<T, float>) {
    return {__builtin_isnan(value) ? 0x7fffffff : std::bit_cast<std::uint32_t>(value), 0};
  } else {
    return {static_cast<std::uint32_t>(value), 0};  // NOLINT(bugprone-signed-char-misuse): it is meant to extend.
  }
}

template <typename T>
[[gnu::always_inline]] inline void set_lane(VectorRegister* registers, unsigned lane, T value) {
  const Words words = words_of(value);
  registers[0][lane] = words.low;
  if constexpr (sizeof(T) == 8) registers[1][lane] = words.high;
}

/// Sets these lanes of a result to `value_in(lane)`. That is called for all lanes, so that the loop has no branch, and
/// may read the same lane of the result.
template <typename Value>
[[gnu::always_inline]] inline void set_lanes(VectorRegister* result, Mask lanes, const Value& value_in) {
  constexpr bool kIsWide = sizeof(value_in(0U)) == 8;
  if (lanes == kAllLanes) [[likely]] {
    CUBIN_SIMD_IN_PLACE
    for (unsigned lane = 0; lane < kWarpSize; ++lane) set_lane(result, lane, value_in(lane));
    return;
  }
  CUBIN_SIMD_IN_PLACE
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::uint32_t keeps = (lanes & kLaneBits[lane]) == 0 ? kAllLanes : 0;
    const Words value = words_of(value_in(lane));
    result[0][lane] = (result[0][lane] & keeps) | (value.low & ~keeps);
    if constexpr (kIsWide) result[1][lane] = (result[1][lane] & keeps) | (value.high & ~keeps);
  }
}

/// An address for each lane, laid out as a 64-bit register is.
struct Addresses {
  std::array<VectorRegister, 2> words;

  static Addresses all(std::uint64_t address) {
    Addresses addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses.set(lane, address);
    return addresses;
  }

  std::uint64_t operator[](unsigned lane) const { return get_lane<std::uint64_t>(words.data(), lane); }
  void set(unsigned lane, std::uint64_t address) { set_lane(words.data(), lane, address); }
};

}  // namespace cubin::emulator
