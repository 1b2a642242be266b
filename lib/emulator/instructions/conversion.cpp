// cvt. One general function converts between any two types. The few that are common in inner loops have fast handlers.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/narrow_floats.hpp"
#include "numeric/number.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;
using numeric::Integer;

/// What the modifiers of a cvt say.
struct ConversionForm {
  ElementType from;
  ElementType to;
  Rounding rounding = Rounding::nearest;
  bool to_integral = false;
  bool flushes = false;
  bool saturates = false;
  bool relu = false;
  bool stays_finite = false;

  [[nodiscard]] bool is_plain() const {
    return rounding == Rounding::nearest && !to_integral && !flushes && !saturates && !relu && !stays_finite;
  }
};

double round_to_integral(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::toward_zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    case Rounding::nearest: break;
  }
  return std::nearbyint(value);
}

/// Rounds to nearest, and steps back if that went the wrong way. `order_to` compares the exact value with a double.
template <typename Compare>
u64 directed(ElementType format, u64 nearest, Rounding rounding, const Compare& order_to) {
  if (rounding == Rounding::nearest) return nearest;
  const bool is_negative = (nearest & top_bit(format)) != 0;
  const std::partial_ordering order = order_to(decode_float(format, nearest));
  const bool wants_larger_magnitude = rounding == (is_negative ? Rounding::down : Rounding::up);
  if (is_negative ? std::is_lt(order) : std::is_gt(order)) return wants_larger_magnitude ? nearest + 1 : nearest;
  if (is_negative ? std::is_gt(order) : std::is_lt(order)) return wants_larger_magnitude ? nearest : nearest - 1;
  return nearest;
}

u64 finish_float(const ConversionForm& form, u64 bits) {
  const double value = decode_float(form.to, bits);
  if (form.saturates) bits = encode_float(form.to, saturated(value));
  if (form.relu && value <= 0) return 0;
  if (form.stays_finite && std::isinf(value)) --bits;
  return form.flushes && form.to == ElementType::f32 ? flushed(ElementType::f32, bits) : bits;
}

u64 clamped(const Integer& value, ElementType type) {
  return std::clamp(value, least_of(type), greatest_of(type)).wrapped();
}

u64 from_integer(const ConversionForm& form, const Integer& value) {
  if (is_float(form.to)) {
    const auto order_to = [&](double other) { return compare(value, other); };
    return finish_float(form, directed(form.to, encode(form.to, value), form.rounding, order_to));
  }
  return form.saturates ? clamped(value, form.to)
                        : decode_integer(form.to, value.wrapped() & numeric::low_bits(width_of(form.to))).wrapped();
}

/// Converts a NaN. PTX leaves much of this open, so it follows the GPU.
u64 from_nan(const ConversionForm& form, u64 bits) {
  if (!is_float(form.to))
    return form.from == ElementType::f64 || size_of(form.to) == 8 ? decode_integer(form.to, top_bit(form.to)).wrapped()
                                                                  : 0;
  if (form.saturates) return 0;
  if (form.from == ElementType::bf16 && form.to == ElementType::f32) return bits << 16;
  if (form.from != ElementType::f64 && form.to != ElementType::f64) return top_bit(form.to) - 1;
  // Conversions to and from f64 keep the sign and as much of the payload as fits.
  const u64 payload = bits << (64 - fraction_width(form.from)) | u64{1} << 63;
  const u64 sign = (bits & top_bit(form.from)) != 0 ? top_bit(form.to) : 0;
  return sign | (largest_finite(form.to) + 1) | payload >> (64 - fraction_width(form.to));
}

/// Integer results are extended to 64 bits.
u64 convert(const ConversionForm& form, u64 bits) {
  bits &= numeric::low_bits(width_of(form.from));
  if (!is_float(form.from)) return from_integer(form, decode_integer(form.from, bits));
  double value =
      decode_float(form.from, form.flushes && form.from == ElementType::f32 ? flushed(ElementType::f32, bits) : bits);
  if (std::isnan(value)) return from_nan(form, bits);
  if (form.to_integral) value = round_to_integral(value, form.rounding);
  if (!is_float(form.to)) return clamped(Integer::truncating(std::clamp(value, -0x1p65, 0x1p65)), form.to);
  return finish_float(form, directed(form.to, encode_float(form.to, value), form.rounding,
                                     [&](double other) { return value <=> other; }));
}

/// A type of cvt, which may be a pair.
struct Format {
  ElementType element;
  bool is_pair;

  [[nodiscard]] Type type() const {
    if (is_float(element) && size_of(element) >= 4) return type_named(element == ElementType::f32 ? "f32" : "f64");
    return {"b", is_signed_integer(element) ? Type::Kind::signed_integer : Type::Kind::bits,
            size_of(element) * (is_pair ? 2 : 1)};
  }
};

Format take_format(Decoder& decoder) {
  constexpr std::array kElements{ElementType::u8,  ElementType::u16,  ElementType::u32,  ElementType::u64,
                                 ElementType::i8,  ElementType::i16,  ElementType::i32,  ElementType::i64,
                                 ElementType::f16, ElementType::bf16, ElementType::f32,  ElementType::f64,
                                 ElementType::f16, ElementType::bf16, ElementType::e4m3, ElementType::e5m2};
  const unsigned position = decoder.require_one_of({"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f16", "bf16",
                                                    "f32", "f64", "f16x2", "bf16x2", "e4m3x2", "e5m2x2"});
  return {kElements.at(position), position >= 12};
}

/// The forms that the mathematical functions use.
std::optional<Computation> fast_f32_to_f32(const ConversionForm& form) {
  if (form.flushes || form.relu || form.stays_finite || form.saturates == form.to_integral) return std::nullopt;
  if (form.saturates) return lanewise([](float a) { return saturated(a); });
  if (form.rounding == Rounding::nearest) return lanewise([](float a) { return std::nearbyint(a); });
  if (form.rounding == Rounding::toward_zero) return lanewise([](float a) { return std::trunc(a); });
  if (form.rounding == Rounding::down) return lanewise([](float a) { return std::floor(a); });
  return std::nullopt;
}

/// Empty if the conversion has no handler of its own. Such a handler ignores the operand that holds the form.
std::optional<Computation> fast_conversion(const ConversionForm& form) {
  const auto is = [&](ElementType from, ElementType to) { return form.from == from && form.to == to; };
  if (is(ElementType::f32, ElementType::i32) && form.rounding == Rounding::toward_zero) {
    return lanewise([](float a) {
      const auto within = static_cast<s32>(std::fabs(a) < 0x1p31F ? a : 0);
      return a >= 0x1p31F ? std::numeric_limits<s32>::max() : a <= -0x1p31F ? std::numeric_limits<s32>::min() : within;
    });
  }
  if (is(ElementType::f32, ElementType::f32)) return fast_f32_to_f32(form);
  if (!form.is_plain()) return std::nullopt;
  if (is(ElementType::f32, ElementType::f16)) return lanewise([](u32 a) { return to_f16(a); });
  if (is(ElementType::f32, ElementType::bf16)) return lanewise([](u32 a) { return to_bf16(a); });
  if (is(ElementType::bf16, ElementType::f32)) return lanewise([](u32 a) { return a << 16; });
  if (is(ElementType::i32, ElementType::f32)) return lanewise([](s32 a) { return static_cast<float>(a); });
  if (is(ElementType::u32, ElementType::f32)) return lanewise([](u32 a) { return static_cast<float>(a); });
  if (is(ElementType::f16, ElementType::f32)) return lanewise([](u32 a) { return from_f16(a); });
  if (is_float(form.from) || is_float(form.to)) return std::nullopt;
  if (is(ElementType::u16, ElementType::u32) || (size_of(form.from) >= 2 && form.to == ElementType::u16))
    return lanewise([](u32 a) { return a & 0xffff; });
  if (size_of(form.from) < 4 || size_of(form.to) < 4) return std::nullopt;
  if (size_of(form.to) == 4) return lanewise([](u32 a) { return a; });
  if (form.from == ElementType::i32)
    return lanewise([](s32 a) { return Words{static_cast<u32>(a), static_cast<u32>(a >> 31)}; });
  if (form.from == ElementType::u32) return lanewise([](u32 a) { return Words{a, 0}; });
  return std::nullopt;
}

Computation general_conversion(const ConversionForm& form) {
  const auto between = []<typename From, typename To>(From, To) {
    return lanewise(scalar([](From bits, ConversionForm how) { return static_cast<To>(convert(how, bits)); }));
  };
  const auto from = [&](auto source) {
    return std::array{between(source, u32()), between(source, u64())}.at(size_of(form.to) / 8);
  };
  return size_of(form.from) == 8 ? from(u64()) : from(u32());
}

Computation pair_conversion(const ConversionForm& form) {
  if (form.is_plain() && form.from == ElementType::f32 && form.to == ElementType::f16)
    return lanewise([](u32 upper, u32 lower) { return to_f16(upper) << 16 | to_f16(lower); });
  if (form.is_plain() && form.from == ElementType::f32 && form.to == ElementType::bf16)
    return lanewise([](u32 upper, u32 lower) { return to_bf16(upper) << 16 | to_bf16(lower); });
  return lanewise(scalar([](u32 upper, u32 lower, u32 shift, ConversionForm how) {
    return static_cast<u32>(convert(how, upper >> shift) << width_of(how.to) | convert(how, lower));
  }));
}

/// The first source, or the upper half of a pair, goes to the upper half.
void emit_pair(Decoder& decoder, const ConversionForm& form, const Format& to, const Format& from) {
  const RegisterIndex first = decoder.source(1, from.type());
  const RegisterIndex second = from.is_pair ? first : decoder.source(2, from.type());
  decoder.emit(pair_conversion(form), {decoder.destination(0, to.type()), first, second,
                                       decoder.constant(from.is_pair ? width_of(from.element) : 0),
                                       decoder.constant(std::bit_cast<u64>(form))});
}

/// tf32 is an f32 whose last 13 bits do not count.
void decode_to_tf32(Decoder& decoder) {
  const unsigned rounding = decoder.require_one_of({"rz", "rn", "rna"});
  const u32 limit = decoder.take("satfinite") ? 0x7f7fe000 : 0x7f800000;
  const u32 negative_mask = decoder.take("relu") ? 0 : ~0U;
  decoder.require_one_of({"f32"});
  apply(decoder, {decoder.constant(rounding), decoder.constant(limit), decoder.constant(negative_mask)},
        scalar([](u32 bits, u32 how, u32 greatest, u32 if_negative) {
          const u32 magnitude = bits & 0x7fffffff;
          // The GPU does rna in software, in which saturating takes a step off a NaN too.
          if (magnitude > 0x7f800000) return how == 2 ? (bits & ~0x1fffU) - (0x7f800000 - greatest) : 0x7fffe000;
          const std::array<u32, 3> increments{0, 0xfff + (bits >> 13 & 1), 0x1000};
          const u32 rounded = std::min((magnitude + increments.at(how)) & ~0x1fffU, greatest);
          return bits == magnitude ? rounded : (rounded | 0x80000000) & if_negative;
        }));
}

void decode_pack(Decoder& decoder) {
  decoder.set_spread(Spread::none);
  decoder.require_one_of({"sat"});
  const unsigned format = decoder.require_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  decoder.require_one_of({"s32"});
  const RegisterIndex rest = decoder.take("b32") ? decoder.source(3, type_of<u32>()) : decoder.constant(0);
  apply(decoder, {rest, decoder.constant(2U << format / 2), decoder.constant(format % 2)},
        scalar([](s32 a, s32 b, u32 upper, u32 width, u32 is_signed) {
          const s32 least = is_signed != 0 ? -(1 << (width - 1)) : 0;
          const u32 mask = (1U << width) - 1;
          const auto narrowed = [&](s32 value) {
            return static_cast<u32>(std::clamp(value, least, least + static_cast<s32>(mask))) & mask;
          };
          return (upper << width | narrowed(a)) << width | narrowed(b);
        }));
}

void decode_convert(Decoder& decoder) {
  if (decoder.take("tf32")) return decode_to_tf32(decoder);
  if (decoder.take("pack")) return decode_pack(decoder);
  const Format to = take_format(decoder);
  const Format from = take_format(decoder);
  const std::optional<unsigned> whole = decoder.take_one_of({"rni", "rzi", "rmi", "rpi"});
  const ConversionForm form{from.element,
                            to.element,
                            whole ? static_cast<Rounding>(*whole) : take_rounding(decoder).value_or(Rounding::nearest),
                            whole.has_value(),
                            decoder.take("ftz"),
                            decoder.take("sat"),
                            decoder.take("relu"),
                            decoder.take("satfinite")};
  if (from.is_pair && !to.is_pair) decoder.lacks();
  if (to.is_pair || (!is_float(form.from) && !is_float(form.to))) decoder.set_spread(Spread::none);
  if (to.is_pair) return emit_pair(decoder, form, to, from);
  decoder.emit(
      fast_conversion(form).value_or(general_conversion(form)),
      {decoder.destination(0, to.type()), decoder.source(1, from.type()), decoder.constant(std::bit_cast<u64>(form))});
  decoder.emit_extension(decoder.operand(0), to.type());
}

}  // namespace

Instructions conversion_instructions() { return {{"cvt", decode_convert}}; }

}  // namespace cubin::emulator
