// What translated expressions call on the device. It follows expr::Evaluator, but with 64-bit integers and no
// messages: where the host would refuse, or would need more bits, it raises `doubt` and goes on with a harmless value.
// Whatever was computed is then thrown away, and the host does the work.
#pragma once

#include "numeric/poison.hpp"

namespace cubin::offload {

using namespace numeric;
using Whole = long long;
using Word = std::uint64_t;

__device__ Word load(ElementType type, Word array, Word index) {
  switch (size_of(type)) {
    case 1: return reinterpret_cast<const std::uint8_t*>(array)[index];
    case 2: return reinterpret_cast<const std::uint16_t*>(array)[index];
    case 4: return reinterpret_cast<const std::uint32_t*>(array)[index];
    default: return reinterpret_cast<const std::uint64_t*>(array)[index];
  }
}

__device__ void store(ElementType type, Word array, Word index, Word bits) {
  switch (size_of(type)) {
    case 1: reinterpret_cast<std::uint8_t*>(array)[index] = bits; break;
    case 2: reinterpret_cast<std::uint16_t*>(array)[index] = bits; break;
    case 4: reinterpret_cast<std::uint32_t*>(array)[index] = bits; break;
    default: reinterpret_cast<std::uint64_t*>(array)[index] = bits;
  }
}

/// When a loop first read the clock, or 0. Shared, so that blocks which start late do not get the allowance anew.
extern "C" {
__device__ unsigned long long start_time;
}

/// One for each thread and source of elements.
class Evaluation {
 public:
  __device__ explicit Evaluation(Word nanoseconds) : allowance_(nanoseconds) {}

  bool doubt = false;

 protected:
  __device__ bool require(bool condition) {
    doubt |= !condition;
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

  template <typename Value>
  __device__ static Value least(Value best, Value candidate) {
    return candidate < best ? candidate : best;
  }
  template <typename Value>
  __device__ static Value greatest(Value best, Value candidate) {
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
  __device__ Word read(ElementType type, Word array, Word index) { return doubt ? 0 : load(type, array, index); }
  __device__ Word read_written(const Poison& poison, Word array, Word index) {
    const Word bits = read(poison.type, array, index);
    require(bits != poison.at(index));
    return bits;
  }

  /// Calls `body` until it returns false. Returns whether it got to the end.
  template <typename Body>
  __device__ bool loop(Whole start, Whole stop, Whole step, Body body) {
    require(step != 0);
    for (Whole at = start; !doubt && (step < 0 ? at > stop : at < stop); at = add(at, step)) {
      if (++steps_ % 1024 == 0) require(elapsed() < Whole(allowance_));
      if (!body(at)) return false;
    }
    return true;
  }

 private:
  __device__ static Whole elapsed() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    Word start = *static_cast<volatile unsigned long long*>(&start_time);
    if (start == 0) start = atomicCAS(&start_time, 0, now);
    return start == 0 ? 0 : Whole(now - start);
  }

  Word allowance_;
  unsigned steps_ = 0;
};

}  // namespace cubin::offload
