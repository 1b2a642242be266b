// The fast integers of expressions, for the batch evaluator and for GPU kernels.
//
// Where ExactArithmetic would throw, or would need more than 64 bits, these operations set `has_stopped` and return a
// harmless value. The caller then discards its results, and the exact evaluator repeats the work.
#pragma once

#include "numeric/elementary.hpp"
#include "numeric/rounding.hpp"

namespace cubin::expr {

using numeric::ElementType;
using Int64 = std::int64_t;
using Uint64 = std::uint64_t;

/// The outcomes of a comparison, as bits, so that `<=` is the set kLess | kEqual.
enum Order : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

template <typename Value>
CUBIN_PORTABLE Order order_of(const Value& a, const Value& b) {
  return a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
}

/// The sticky flags that evaluation sets, and the operations on reals that set them. Both arithmetics have them.
struct StatusFlags {
  bool has_stopped = false;      ///< The results are not to be used.
  bool has_dropped_nan = false;  ///< A NaN went into min, max, all, any, <, <=, > or >=, and a number came out.

  CUBIN_PORTABLE bool require(bool condition) {
    has_stopped |= !condition;
    return condition;
  }

  CUBIN_PORTABLE double replace_if(bool is_better, double best, double candidate) {
    has_dropped_nan |= !numeric::is_nan(best) && numeric::is_nan(candidate);
    return is_better ? candidate : best;
  }

  /// Only the host has a sine for huge angles.
  CUBIN_PORTABLE double checked_angle(double angle) {
    if (numeric::kIsDevice)
      require(!numeric::is_finite(angle) || fabs(angle) <= numeric::elementary::kLargestPortableAngle);
    return angle;
  }
};

/// ExactArithmetic documents the operations.
struct Int64Arithmetic : StatusFlags {
  using Int = Int64;

  CUBIN_PORTABLE Int add(Int a, Int b) {
    const Int sum = advance(a, b);
    require(((a ^ sum) & (b ^ sum)) >= 0);
    return sum;
  }
  CUBIN_PORTABLE Int subtract(Int a, Int b) {
    const auto difference = Int(Uint64(a) - Uint64(b));
    require(((a ^ b) & (a ^ difference)) >= 0);
    return difference;
  }
  CUBIN_PORTABLE Int negate(Int a) { return subtract(0, a); }
  CUBIN_PORTABLE Int multiply(Int a, Int b) {
    auto product = Int(Uint64(a) * Uint64(b));
#ifdef __CUDA_ARCH__
    require(__mul64hi(a, b) == product >> 63);
#else
    require(!__builtin_mul_overflow(a, b, &product));
#endif
    return product;
  }
  CUBIN_PORTABLE double divide(Int a, Int b) {
    require(b != 0);
    return to_exact_double(a) / to_exact_double(b);
  }
  CUBIN_PORTABLE Int floor_divide(Int a, Int b) {
    if (has_short_division(a, b)) return std::uint32_t(a) / std::uint32_t(b);
    if (!require(b != 0) || b == -1) return negate(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
  CUBIN_PORTABLE Int floor_remainder(Int a, Int b) {
    if (has_short_division(a, b)) return std::uint32_t(a) % std::uint32_t(b);
    if (!require(b != 0) || b == -1) return 0;
    return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
  }
  CUBIN_PORTABLE Int power(Int base, Int exponent) {
    Int result = 1;
    for (require(exponent >= 0); exponent > 0; exponent /= 2) {
      if (exponent % 2 != 0) result = multiply(result, base);
      if (exponent > 1) base = multiply(base, base);
    }
    return result;
  }
  CUBIN_PORTABLE Int shift_left(Int a, Int b) { return require(Uint64(b) < 63) ? multiply(a, Int{1} << b) : 0; }
  CUBIN_PORTABLE Int shift_right(Int a, Int b) { return require(Uint64(b) < 64) ? a >> b : 0; }
  CUBIN_PORTABLE static Int popcount(Int a) {
    const Uint64 magnitude = a < 0 ? -Uint64(a) : Uint64(a);
#ifdef __CUDA_ARCH__
    return __popcll(magnitude);
#else
    return __builtin_popcountll(magnitude);
#endif
  }

  CUBIN_PORTABLE static double to_double(Int a) { return double(a); }
  CUBIN_PORTABLE Int truncate(double a) { return require(fabs(a) < 0x1p63) ? Int(a) : 0; }
  CUBIN_PORTABLE Order mixed_order(Int a, double b) { return order_of(to_exact_double(a), b); }

  CUBIN_PORTABLE static Uint64 wrapped(Int a) { return Uint64(a); }
  CUBIN_PORTABLE static bool is_index_below(Int a, Uint64 limit) { return Uint64(a) < limit; }
  CUBIN_PORTABLE Int decode(ElementType type, Uint64 bits) {
    if (is_signed_integer(type)) return numeric::sign_extended(type, bits);
    require(Int(bits) >= 0);
    return Int(bits);
  }
  CUBIN_PORTABLE Uint64 encode(ElementType type, Int a) {
    if (is_float(type)) return encode_float(type, to_exact_double(a));
    const Uint64 bits = Uint64(a) & numeric::low_bits(width_of(type));
    require(type == ElementType::boolean ? Uint64(a) <= 1 : decode(type, bits) == a);
    return bits;
  }
  CUBIN_PORTABLE Uint64 encode(ElementType type, double a) {
    if (is_float(type)) return encode_float(type, a);
    require(trunc(a) == a);
    return encode(type, truncate(a));
  }
  CUBIN_PORTABLE Uint64 checked_bits(ElementType type, Int a) {
    const Uint64 mask = numeric::low_bits(width_of(type));
    require(a < 0 ? Uint64(~a) < top_bit(type) : Uint64(a) <= mask);
    return Uint64(a) & mask;
  }

  CUBIN_PORTABLE double checked_allowance(double a) { return require(!(a < 0)) && numeric::is_finite(a) ? a : 0; }

  CUBIN_PORTABLE Uint64 range_length(Int start, Int stop, Int step) {
    if (!require(step != 0) || (step > 0 ? start >= stop : start <= stop)) return 0;
    if (step == 1) return Uint64(stop) - Uint64(start);
    const Uint64 distance = step > 0 ? Uint64(stop) - Uint64(start) : Uint64(start) - Uint64(stop);
    return (distance - 1) / (step > 0 ? Uint64(step) : -Uint64(step)) + 1;
  }
  /// Unchecked: only the step past a range's end can overflow, and that value is never used.
  CUBIN_PORTABLE static Int advance(Int a, Int step) { return Int(Uint64(a) + Uint64(step)); }

 private:
  CUBIN_PORTABLE double to_exact_double(Int a) {
    require(a >= -(Int{1} << 53) && a <= Int{1} << 53);
    return double(a);
  }

  /// Many CPUs divide 32 bits several times faster than 64. The GPU's compiler makes this test itself.
  CUBIN_PORTABLE static bool has_short_division(Int a, Int b) {
    return !numeric::kIsDevice && Uint64(a | b) >> 32 == 0 && b != 0;
  }
};

}  // namespace cubin::expr
