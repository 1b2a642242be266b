// f16 and bf16 arithmetic, on single values and on pairs: computed in double, and rounded once.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

enum class HalfOperation : std::uint8_t { add, subtract, multiply, fused, negate, absolute, extremum, tanh, exp2 };

struct HalfRecipe {
  HalfOperation operation;
  ElementType format;
  bool is_pair;
  bool flushes;
  bool saturates;
  bool rectifies;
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

double evaluate(const HalfRecipe& recipe, double a, double b, double c) {
  switch (recipe.operation) {
    case HalfOperation::add: return a + b;
    case HalfOperation::subtract: return a - b;
    case HalfOperation::multiply: return a * b;
    case HalfOperation::fused: return fused_for_narrowing(a, b, c);
    case HalfOperation::negate: return -a;
    case HalfOperation::absolute: return std::fabs(a);
    case HalfOperation::extremum: return Extremum::of(a, b, recipe.extremum_flags);
    case HalfOperation::tanh: return std::tanh(a);
    case HalfOperation::exp2: break;
  }
  return std::exp2(a);
}

u32 evaluate_half(const HalfRecipe& recipe, u32 a, u32 b, u32 c) {
  const auto flush = [&](u64 bits) { return recipe.flushes ? flushed(recipe.format, bits) : bits; };
  const auto value = [&](u32 bits) { return decode_float(recipe.format, flush(bits & 0xffff)); };
  double result = evaluate(recipe, value(a), value(b), value(c));
  if (recipe.saturates) result = saturated(result);
  if (recipe.rectifies && result <= 0) result = 0;
  // What would be subnormal with no lower limit to the exponent is flushed, even if it would round up to normal.
  const bool is_tiny =
      recipe.flushes && std::fabs(decode_float(recipe.format, encode_float(recipe.format, 2 * result))) <
                            numeric::power_of_two(2 - exponent_bias(recipe.format));
  return static_cast<u32>(encode_float(recipe.format, is_tiny ? std::copysign(0.0, result) : result));
}

}  // namespace

void decode_half(Decoder& decoder) {
  struct Form {
    std::string_view opcode;
    HalfOperation operation;
    std::size_t sources;
  };
  using enum HalfOperation;
  constexpr auto kForms = std::to_array<Form>({{"add", add, 2},
                                               {"sub", subtract, 2},
                                               {"mul", multiply, 2},
                                               {"fma", fused, 3},
                                               {"neg", negate, 1},
                                               {"abs", absolute, 1},
                                               {"min", extremum, 2},
                                               {"max", extremum, 2},
                                               {"tanh", tanh, 1},
                                               {"ex2", exp2, 1}});
  const auto* const form =
      std::find_if(kForms.begin(), kForms.end(), [&](const Form& each) { return each.opcode == decoder.opcode(); });
  if (form == kForms.end()) decoder.lacks();
  const Type type = decoder.take_type();
  decoder.take_one_of({"rn", "approx"});
  const HalfRecipe recipe{form->operation,
                          half_format(type),
                          type.size == 4,
                          decoder.take("ftz"),
                          decoder.take("sat"),
                          decoder.take("relu"),
                          static_cast<std::uint16_t>(form->operation == extremum ? Extremum::take_flags(decoder) : 0)};

  std::vector<PlaneIndex> operands{decoder.destination(0, type)};
  for (std::size_t index = 1; index <= 3; ++index)
    operands.push_back(index <= form->sources ? decoder.source(index, type) : decoder.constant(0));
  operands.push_back(decoder.constant(std::bit_cast<u64>(recipe)));
  decoder.emit(lanewise([](u32 a, u32 b, u32 c, HalfRecipe how) {
                 return evaluate_half(how, a, b, c) |
                        (how.is_pair ? evaluate_half(how, a >> 16, b >> 16, c >> 16) << 16 : 0);
               }),
               std::move(operands));
}

PlaneIndex widen_half(Decoder& decoder, PlaneIndex value, const Type& type, unsigned half, bool flushes) {
  return compute(
      decoder,
      [](u32 pair, u32 shift, ElementType format, u32 flush) {
        const u64 bits = pair >> shift & 0xffff;
        return static_cast<float>(decode_float(format, flush != 0 ? flushed(format, bits) : bits));
      },
      value, decoder.constant(16 * half), decoder.constant(static_cast<u64>(half_format(type))),
      decoder.constant(flushes));
}

}  // namespace cubin::emulator
