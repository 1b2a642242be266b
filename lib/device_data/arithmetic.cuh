// The operations of translated expressions. They follow expr::Evaluator, but with 64-bit integers and no messages:
// where the host would refuse, or would need more bits, they stop in doubt and go on with a harmless value. Whatever
// was computed is then thrown away, and the host does the work.
#pragma once

#include "device_data/jobs.hpp"
#include "numeric/elementary.hpp"

namespace cubin::device_data {

using namespace numeric;
using Whole = long long;

__device__ Word load(ElementType type, Word array, Word index) {
  switch (size_of(type)) {
    case 1: return reinterpret_cast<const std::uint8_t*>(array)[index];
    case 2: return reinterpret_cast<const std::uint16_t*>(array)[index];
    case 4: return reinterpret_cast<const std::uint32_t*>(array)[index];
    default: return reinterpret_cast<const std::uint64_t*>(array)[index];
  }
}

/// Without flags, all are set.
__device__ bool is_set(Word flags, Word index) { return flags == 0 || load(ElementType::u8, flags, index) != 0; }

/// How a thread's evaluating has gone so far. Every source of elements has one.
struct Outcome {
  Stop stop;
  bool has_stopped = false;
  bool has_dropped_nan = false;
};

class Arithmetic : public Outcome {
 protected:
  __device__ bool require(bool condition) {
    has_stopped |= !condition;
    return condition;
  }

  __device__ Whole add(Whole a, Whole b) {
    const auto sum = Whole(Word(a) + Word(b));
    require(((a ^ sum) & (b ^ sum)) >= 0);
    return sum;
  }
  __device__ Whole subtract(Whole a, Whole b) {
    const auto difference = Whole(Word(a) - Word(b));
    require(((a ^ b) & (a ^ difference)) >= 0);
    return difference;
  }
  __device__ Whole multiply(Whole a, Whole b) {
    const auto product = Whole(Word(a) * Word(b));
    require(__mul64hi(a, b) == product >> 63);
    return product;
  }
  __device__ Whole floor_divide(Whole a, Whole b) {
    if (!require(b != 0) || b == -1) return negate(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
  }
  __device__ Whole floor_remainder(Whole a, Whole b) {
    if (!require(b != 0) || b == -1) return 0;
    return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
  }
  __device__ Whole shift_left(Whole a, Whole b) { return require(Word(b) < 63) ? multiply(a, Whole{1} << b) : 0; }
  __device__ Whole shift_right(Whole a, Whole b) { return require(Word(b) < 64) ? a >> b : 0; }
  __device__ Whole power(Whole base, Whole exponent) {
    Whole result = 1;
    for (require(exponent >= 0); exponent > 0; exponent /= 2) {
      if (exponent % 2 != 0) result = multiply(result, base);
      if (exponent > 1) base = multiply(base, base);
    }
    return result;
  }
  __device__ Whole negate(Whole a) { return subtract(0, a); }
  __device__ Whole absolute(Whole a) { return a < 0 ? negate(a) : a; }
  __device__ double divide(Whole a, Whole b) {
    require(b != 0);
    return exactly(a) / exactly(b);
  }

  __device__ static double add(double a, double b) { return a + b; }
  __device__ static double subtract(double a, double b) { return a - b; }
  __device__ static double multiply(double a, double b) { return a * b; }
  __device__ static double divide(double a, double b) { return a / b; }
  __device__ static double floor_divide(double a, double b) { return elementary::floor_divide(a, b); }
  __device__ static double floor_remainder(double a, double b) { return elementary::floor_remainder(a, b); }
  __device__ static double power(double a, double b) { return elementary::pow(a, b); }
  __device__ double circular(double angle, int quarter_turns) {
    if (!is_finite(angle) || !require(fabs(angle) <= elementary::kLargestPortableAngle)) return quiet_nan();
    return elementary::shifted_sin(angle, quarter_turns);
  }
  __device__ static double negate(double a) { return -a; }
  __device__ static double absolute(double a) { return fabs(a); }

  __device__ double exactly(Whole value) {
    require(value >= -(Whole{1} << 53) && value <= Whole{1} << 53);
    return double(value);
  }
  __device__ static double exactly(double value) { return value; }
  __device__ Whole truncate(double value) { return require(fabs(value) < 0x1p63) ? Whole(value) : 0; }

  /// As expr::Order.
  template <typename Value>
  __device__ static unsigned order(Value a, Value b) {
    return a < b ? 1 : a == b ? 2 : a > b ? 4 : 8;
  }
  __device__ unsigned order(Whole a, double b) { return order(exactly(a), b); }
  __device__ unsigned order(double a, Whole b) { return order(a, exactly(b)); }

  /// Whether the order is one of the `allowed`.
  __device__ bool holds(unsigned order, unsigned allowed, bool is_ordering) {
    has_dropped_nan |= is_ordering && order == 8;
    return (order & allowed) != 0;
  }

  template <typename Value>
  __device__ Value least(Value best, Value candidate) {
    has_dropped_nan |= best == best && candidate != candidate;
    return candidate < best ? candidate : best;
  }
  template <typename Value>
  __device__ Value greatest(Value best, Value candidate) {
    has_dropped_nan |= best == best && candidate != candidate;
    return candidate > best ? candidate : best;
  }

  __device__ Whole decode_integer(ElementType type, Word bits) {
    if (is_signed_integer(type)) return Whole((bits ^ top_bit(type)) - top_bit(type));
    require(Whole(bits) >= 0);
    return Whole(bits);
  }
  __device__ Whole wrap(ElementType type, Whole value) {
    return decode_integer(type, Word(value) & low_bits(width_of(type)));
  }
  __device__ Word encode(ElementType type, Whole value) {
    if (is_float(type)) return encode_float(type, exactly(value));
    require(type == ElementType::boolean ? Word(value) <= 1 : wrap(type, value) == value);
    return Word(value) & low_bits(width_of(type));
  }
  __device__ Word encode(ElementType type, double value) {
    if (is_float(type)) return encode_float(type, value);
    require(trunc(value) == value);
    return encode(type, truncate(value));
  }
  __device__ double from_bits(ElementType type, Whole bits) {
    const Word mask = low_bits(width_of(type));
    require(bits < 0 ? Word(~bits) < top_bit(type) : Word(bits) <= mask);
    return decode_float(type, Word(bits) & mask);
  }

  __device__ Word below(Whole index, Word limit) {
    require(Word(index) < limit);
    return index;
  }
  __device__ Word read(ElementType type, Word array, Word index) { return has_stopped ? 0 : load(type, array, index); }
  __device__ Word read_written(const Poison& poison, Word array, Word unwritten, Word index) {
    const Word bits = read(poison.type, array, index);
    if (!has_stopped && poison.may_give(bits) && bits == poison.at(index) && is_set(unwritten, index)) {
      stop = {poison.buffer, index};
      has_stopped = true;
    }
    return bits;
  }
};

}  // namespace cubin::device_data
