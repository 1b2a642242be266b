// The loops of the host's interpreter, which holds a value for each of several lanes. A mask tells which are active.
//
// A loop with many active lanes computes all of them, because that vectorises. What an inactive lane holds and
// computes is unspecified, and only active lanes can set flags.
#pragma once

#include <array>
#include <bit>

#include "expr/int64_arithmetic.hpp"
#include "support/vectorized.hpp"

namespace cubin::expr {

using LaneMask = std::uint64_t;  ///< A bit for each lane.
inline constexpr std::size_t kMostLanes = 64;

inline constexpr auto kLaneBits = [] {
  std::array<LaneMask, kMostLanes> bits{};
  for (std::size_t lane = 0; lane < kMostLanes; ++lane) bits[lane] = LaneMask{1} << lane;
  return bits;
}();

constexpr std::size_t first_lane(LaneMask mask) { return static_cast<std::size_t>(std::countr_zero(mask)); }
constexpr LaneMask leader_of(LaneMask mask) { return mask & -mask; }
constexpr bool is_active(LaneMask mask, std::size_t lane) { return (mask & kLaneBits[lane]) != 0; }

/// In ascending order.
template <typename Visit>
void for_each_lane(LaneMask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(first_lane(mask));
}

/// Sets every lane of `result` to `compute(lane)`, which may read that same lane of `result`.
template <typename Value, std::size_t Count, typename Compute>
void assign_all(std::array<Value, Count>& result, const Compute& compute) {
  if constexpr (Count == 1) {
    result[0] = compute(0);
  } else {
    vectorized([&result, compute](auto) {
      const Compute own = compute;  // The compiler can tell that no store changes a copy.
      Value* const values = result.data();
      CUBIN_SIMD()
      for (std::size_t lane = 0; lane < Count; ++lane) values[lane] = own(lane);
    });
  }
}

/// Sets the active lanes of `result` to `compute(math, lane)`, which may read that same lane of `result`.
template <typename Value, std::size_t Count, typename Math, typename Compute>
void assign(std::array<Value, Count>& result, LaneMask mask, Math& math, const Compute& compute) {
  if constexpr (Count == 1) {
    result[0] = compute(math, 0);
  } else {
    vectorized([&result, mask, &math, compute](auto) {
      constexpr int kMostSingleLanes = 6;
      if (std::popcount(mask) <= kMostSingleLanes) {
        std::array<Value, Count> sparse{};
        for_each_lane(mask, [&](std::size_t lane) { sparse[lane] = compute(math, lane); });
        result = sparse;
        return;
      }
      const Compute own = compute;
      Value* const values = result.data();
      LaneMask stopped = 0;
      LaneMask dropped_nan = 0;
      CUBIN_SIMD(reduction(| : stopped, dropped_nan))
      for (std::size_t lane = 0; lane < Count; ++lane) {
        Math flags;
        values[lane] = own(flags, lane);
        stopped |= kLaneBits[lane] & -LaneMask{flags.has_stopped};
        dropped_nan |= kLaneBits[lane] & -LaneMask{flags.has_dropped_nan};
      }
      math.has_stopped |= (stopped & mask) != 0;
      math.has_dropped_nan |= (dropped_nan & mask) != 0;
    });
  }
}

/// The active lanes for which the predicate holds. It must be safe to call for the others.
template <std::size_t Count, typename Predicate>
LaneMask lanes_where(LaneMask mask, const Predicate& predicate) {
  if constexpr (Count == 1) {
    return mask != 0 && predicate(0) ? 1 : 0;
  } else {
    return mask & vectorized([predicate](auto) {
             LaneMask found = 0;
             for (std::size_t lane = 0; lane < Count; ++lane) found |= kLaneBits[lane] & -LaneMask{predicate(lane)};
             return found;
           });
  }
}

/// For integers from 0 to 2^31 - 1, as most indexes are. These forms vectorise, which the 64-bit ones do not.
struct ShortArithmetic : Int64Arithmetic {
  static bool takes(Int a, Int b) { return Uint64(a | b) >> 31 == 0; }

  static double to_double(Int a) { return static_cast<std::int32_t>(a); }
  static Int multiply(Int a, Int b) { return Int(Uint64{std::uint32_t(a)} * std::uint32_t(b)); }
  double divide(Int a, Int b) {
    require(b != 0);
    return to_double(a) / to_double(b);
  }
  /// A quotient this small cannot round up to the next integer.
  Int floor_divide(Int a, Int b) {
    const double quotient = divide(a, b);
    return static_cast<std::int32_t>(fabs(quotient) < 0x1p31 ? quotient : 0);
  }
  Int floor_remainder(Int a, Int b) { return Int(Uint64(a) - Uint64(multiply(floor_divide(a, b), b))); }
};

}  // namespace cubin::expr
