// f32, f32x2 and f64 arithmetic, with the host's floating point. The approximate instructions are computed in double,
// and so are at least as accurate as PTX promises, but do not have a GPU's last bits.
#include <cfenv>

#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

constexpr auto kFlush = [](u32 bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; };

/// The inner handler is called through a pointer, so the compiler cannot move its arithmetic across fesetround.
void run_with_rounding(Warp& warp, const Step& step, Mask lanes) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kModes.at(step.immediate));
  step.inner(warp, step, lanes);
  std::fesetround(FE_TONEAREST);
}

bool is_double(const Type& type) { return type.name == "f64"; }

/// In mixed precision, as in add.f32.f16, every source but the last is an f16 or a bf16.
std::vector<RegisterIndex> take_sources(Decoder& decoder, const Type& type, std::size_t count) {
  const bool is_mixed = count > 1 && (decoder.has("f16") || decoder.has("bf16"));
  const Type narrow = is_mixed ? decoder.take_type() : type;
  std::vector<RegisterIndex> sources;
  for (std::size_t index = 1; index < count; ++index) {
    const RegisterIndex source = decoder.source(index, narrow);
    sources.push_back(is_mixed ? widen_half(decoder, source, narrow, 0, /*flushes=*/false) : source);
  }
  sources.push_back(decoder.source(count, type));
  return sources;
}

/// Emits `computation` on the first `count` sources and then `extra`, with the rounding, .ftz and .sat that are asked
/// for. An f32x2 is two f32, each in a register of its own.
void emit_arithmetic(Decoder& decoder, const Type& type, const Computation& computation, std::size_t count,
                     std::optional<RegisterIndex> extra = {}) {
  const Rounding rounding = take_rounding(decoder).value_or(Rounding::nearest);
  const bool flushes = !is_double(type) && decoder.take("ftz");
  const bool saturates = type.size == 4 && decoder.take("sat");
  const RegisterIndex first_result = decoder.destination(0, type);
  const std::vector<RegisterIndex> sources = take_sources(decoder, type, count);
  for (unsigned part = 0; part < (type.name == "f32x2" ? 2 : 1); ++part) {
    const RegisterIndex result = first_result + part;
    std::vector<RegisterIndex> operands{result};
    for (const RegisterIndex source : sources)
      operands.push_back(flushes ? flush_subnormals(decoder, source + part) : source + part);
    if (extra) operands.push_back(*extra);
    Step& step = decoder.emit(computation, std::move(operands));
    if (rounding != Rounding::nearest) step.inner = std::exchange(step.run, run_with_rounding);
    step.immediate = static_cast<u32>(rounding);
    if (flushes) decoder.emit(lanewise(kFlush), {result, result});
    if (saturates) decoder.emit(lanewise([](float value) { return saturated(value); }), {result, result});
  }
}

/// `pick` gives the handler for a value of the statement's type.
template <typename Pick>
void decode_arithmetic(Decoder& decoder, std::size_t count, const Pick& pick, std::optional<RegisterIndex> extra = {}) {
  const Type type = decoder.take_type();
  emit_arithmetic(decoder, type, is_double(type) ? pick(0.0) : pick(0.0F), count, extra);
}

template <typename Operation>
void decode_binary(Decoder& decoder) {
  decode_arithmetic(decoder, 2,
                    []<typename T>(T) { return lanewise([](T a, T b) -> T { return Operation()(a, b); }); });
}

/// .ftz flushes what would be subnormal if the exponent had no lower limit, even if it then rounds up to the least
/// normal number. `doubled` is the operation's result for operands that make it twice as large.
[[gnu::always_inline]] inline float flushed_if_tiny(float result, float doubled) {
  return std::fabs(result) == 0x1p-126F && std::fabs(doubled) < 0x1p-125F ? std::copysign(0.0F, result) : result;
}

/// mul and div.
template <typename Operation>
void decode_scaling(Decoder& decoder) {
  if (!decoder.has("ftz") || is_double(decoder.peek_type())) return decode_binary<Operation>(decoder);
  emit_arithmetic(decoder, decoder.take_type(),
                  lanewise([](float a, float b) { return flushed_if_tiny(Operation()(a, b), Operation()(2 * a, b)); }),
                  2);
}

void decode_fused(Decoder& decoder) {
  const Type type = decoder.take_type();
  Computation handler = lanewise([](float a, float b, float c) { return __builtin_fmaf(a, b, c); });
  if (decoder.has("ftz")) {
    handler = lanewise([](float a, float b, float c) {
      return flushed_if_tiny(__builtin_fmaf(a, b, c), __builtin_fmaf(2 * a, b, 2 * c));
    });
  }
  if (is_double(type)) handler = lanewise([](double a, double b, double c) { return __builtin_fma(a, b, c); });
  emit_arithmetic(decoder, type, handler, 3);
}

void decode_float_divide(Decoder& decoder) {
  if (decoder.peek_type().size == 4 && decoder.take("approx")) {
    // It multiplies by a reciprocal that is flushed, so a huge divisor gives 0.
    const auto divide = [](float a, float b) { return std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b; };
    return emit_arithmetic(decoder, decoder.take_type(), lanewise(divide), 2);
  }
  decoder.take("full");
  decode_scaling<std::divides<>>(decoder);
}

double flushed_double(double value) { return std::fabs(value) < 0x1p-1022 ? std::copysign(0.0, value) : value; }

/// `Function` takes and gives a double. For an f32 that is exact enough to round correctly, in every mode.
template <typename Function>
void decode_function(Decoder& decoder) {
  decoder.take("approx");
  if (is_double(decoder.peek_type()) && decoder.take("ftz")) {
    return emit_arithmetic(decoder, decoder.take_type(),
                           lanewise(scalar([](double a) { return flushed_double(Function()(flushed_double(a))); })), 1);
  }
  decode_arithmetic(decoder, 1,
                    []<typename T>(T) { return lanewise(scalar([](T a) { return static_cast<T>(Function()(a)); })); });
}

template <typename Function>
constexpr Instruction function(std::string_view name, Function /*function*/) {
  return {name, decode_function<Function>};
}

/// Extremum::of with no other flag, in a form that vectorises. Of equal values, only zeros have different bits.
template <typename Combine>
[[gnu::always_inline]] inline float extremum(float a, float b, bool a_wins, Combine combine) {
  const auto tie = std::bit_cast<float>(combine(std::bit_cast<u32>(a), std::bit_cast<u32>(b)));
  const float number = std::isnan(b) ? a : b;
  const float winner = a_wins ? a : number;
  return a == b ? tie : winner;
}

void decode_float_extremum(Decoder& decoder) {
  const u32 how = Extremum::take_flags(decoder);
  const RegisterIndex flags = decoder.constant(how);
  if (decoder.operand_count() == 4 && decoder.peek_type().name == "f32") {
    const auto of_three = scalar(
        [](float a, float b, float c, u32 chosen) { return Extremum::of(Extremum::of(a, b, chosen), c, chosen); });
    return emit_arithmetic(decoder, decoder.take_type(), lanewise(of_three), 3, flags);
  }
  const auto pick = [how]<typename T>(T) {
    if (sizeof(T) == 4 && how == 0)
      return lanewise([](float a, float b) { return extremum(a, b, a < b, std::bit_or<>()); });
    if (sizeof(T) == 4 && how == Extremum::kMax)
      return lanewise([](float a, float b) { return extremum(a, b, a > b, std::bit_and<>()); });
    return lanewise(scalar([](T a, T b, u32 chosen) { return Extremum::of(a, b, chosen); }));
  };
  decode_arithmetic(decoder, 2, pick, flags);
}

/// Like other arithmetic, and unlike on the host, these leave a NaN's sign alone.
void decode_float_sign_change(Decoder& decoder) {
  decode_arithmetic(decoder, 1, [&]<typename T>(T) {
    if (decoder.opcode() == "abs") return lanewise([](T a) { return std::isnan(a) ? a + a : std::fabs(a); });
    return lanewise([](T a) { return std::isnan(a) ? a + a : -a; });
  });
}

void decode_copy_sign(Decoder& decoder) {
  decoder.set_spread(Spread::none);
  const Type type = decoder.take_type();
  const auto combine = []<typename U>(U) {
    return lanewise([](U sign, U value) { return (sign & ~(~U{0} >> 1)) | (value & (~U{0} >> 1)); });
  };
  decoder.emit(type.size == 4 ? combine(u32()) : combine(u64()),
               {decoder.destination(0, type), decoder.source(1, type), decoder.source(2, type)});
}

void decode_test(Decoder& decoder) {
  enum Class : u32 { kNormal = 1, kSubnormal = 2, kInfinite = 4, kNan = 8 };  // To PTX, zero is normal.
  constexpr std::array<u32, 6> kAccepted{
      kNormal | kSubnormal, kInfinite, kNormal | kSubnormal | kInfinite, kNan, kNormal, kSubnormal};
  const u32 accepted =
      kAccepted.at(decoder.require_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}));
  const auto test = [&]<typename T>(T) {
    apply(decoder, {decoder.constant(accepted)}, scalar([](T a, u32 classes) {
            return truth((classes & static_cast<u32>(
                                        __builtin_fpclassify(kNan, kInfinite, kNormal, kSubnormal, kNormal, a))) != 0);
          }));
  };
  decoder.take_type().size == 4 ? test(float()) : test(double());
}

}  // namespace

RegisterIndex flush_subnormals(Decoder& decoder, RegisterIndex value) { return compute(decoder, {value}, kFlush); }

Instructions float_instructions() {
  return {{"add", decode_binary<std::plus<>>},
          {"sub", decode_binary<std::minus<>>},
          {"mul", decode_scaling<std::multiplies<>>},
          {"fma mad", decode_fused},
          {"div", decode_float_divide},
          {"min max", decode_float_extremum},
          {"abs neg", decode_float_sign_change},
          {"copysign", decode_copy_sign},
          {"testp", decode_test},
          function("rcp", [](double a) { return 1 / a; }),
          function("sqrt", [](double a) { return std::sqrt(a); }),
          function("rsqrt", [](double a) { return 1 / std::sqrt(a); }),
          function("sin", [](double a) { return std::sin(a); }),
          function("cos", [](double a) { return std::cos(a); }),
          function("lg2", [](double a) { return std::log2(a); }),
          function("ex2", [](double a) { return std::exp2(a); }),
          function("tanh", [](double a) { return std::tanh(a); })};
}

}  // namespace cubin::emulator
