// f16 and bf16 arithmetic, on single values and on pairs: computed in double, and rounded once.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

enum class HalfOperation : std::uint8_t { add, subtract, multiply, fused, negate, absolute, min, max, tanh, exp2 };

struct HalfForm {
  HalfOperation operation;
  ElementType format;
  bool is_pair;
  bool flushes;
  bool saturates;
  bool relu;
  std::uint16_t extremum_flags;
};

/// The product is exact. The sum may not be, and is then rounded to odd, so that rounding it again does no harm.
double fused_for_narrowing(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double product_part = sum - c;
  const double error = (product - product_part) + (c - (sum - product_part));
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<u64>(sum) & 1) != 0) return sum;
  return std::nextafter(sum, error * numeric::infinity());
}

double evaluate(const HalfForm& form, double a, double b, double c) {
  switch (form.operation) {
    case HalfOperation::add: return a + b;
    case HalfOperation::subtract: return a - b;
    case HalfOperation::multiply: return a * b;
    case HalfOperation::fused: return fused_for_narrowing(a, b, c);
    case HalfOperation::negate: return -a;
    case HalfOperation::absolute: return std::fabs(a);
    case HalfOperation::min:
    case HalfOperation::max: return Extremum::of(a, b, form.extremum_flags);
    case HalfOperation::tanh: return std::tanh(a);
    case HalfOperation::exp2: break;
  }
  return std::exp2(a);
}

u32 evaluate_half(const HalfForm& form, u32 a, u32 b, u32 c) {
  const auto flush = [&](u64 bits) { return form.flushes ? flushed(form.format, bits) : bits; };
  const auto value = [&](u32 bits) { return decode_float(form.format, flush(bits & 0xffff)); };
  double result = evaluate(form, value(a), value(b), value(c));
  if (form.saturates) result = saturated(result);
  if (form.relu && result <= 0) result = 0;
  // What would be subnormal with no lower limit to the exponent is flushed, even if it would round up to normal.
  const bool is_tiny = form.flushes && std::fabs(decode_float(form.format, encode_float(form.format, 2 * result))) <
                                           numeric::power_of_two(2 - exponent_bias(form.format));
  return static_cast<u32>(encode_float(form.format, is_tiny ? std::copysign(0.0, result) : result));
}

}  // namespace

void decode_half(Decoder& decoder) {
  // The names and counts of sources are in the order of HalfOperation.
  constexpr std::array kNames{"add", "sub", "mul", "fma", "neg", "abs", "min", "max", "tanh", "ex2"};
  constexpr std::array kSources{2U, 2U, 2U, 3U, 1U, 1U, 2U, 2U, 1U, 1U};
  const auto position =
      static_cast<std::size_t>(std::find(kNames.begin(), kNames.end(), decoder.opcode()) - kNames.begin());
  if (position == kNames.size()) decoder.lacks();
  const auto operation = static_cast<HalfOperation>(position);
  const bool is_extremum = operation == HalfOperation::min || operation == HalfOperation::max;
  const Type type = decoder.take_type();
  decoder.take_one_of({"rn", "approx"});
  const HalfForm form{operation,
                      half_format(type),
                      type.size == 4,
                      decoder.take("ftz"),
                      decoder.take("sat"),
                      decoder.take("relu"),
                      static_cast<std::uint16_t>(is_extremum ? Extremum::take_flags(decoder) : 0)};

  if (form.is_pair) decoder.set_spread(Spread::halves);
  std::vector<RegisterIndex> operands{decoder.destination(0, type)};
  for (std::size_t index = 1; index <= 3; ++index)
    operands.push_back(index <= kSources[position] ? decoder.source(index, type) : decoder.constant(0));
  operands.push_back(decoder.constant(std::bit_cast<u64>(form)));
  decoder.emit(lanewise(scalar([](u32 a, u32 b, u32 c, HalfForm how) {
                 return evaluate_half(how, a, b, c) |
                        (how.is_pair ? evaluate_half(how, a >> 16, b >> 16, c >> 16) << 16 : 0);
               })),
               std::move(operands));
}

RegisterIndex widen_half(Decoder& decoder, RegisterIndex value, const Type& type, unsigned half, bool flushes) {
  const RegisterIndex format = decoder.constant(static_cast<u64>(half_format(type)));
  return compute(decoder, {value, decoder.constant(16 * half), format, decoder.constant(flushes)},
                 scalar([](u32 pair, u32 shift, ElementType from, u32 flush) {
                   const u64 bits = pair >> shift & 0xffff;
                   return static_cast<float>(decode_float(from, flush != 0 ? flushed(from, bits) : bits));
                 }));
}

}  // namespace cubin::emulator
