// Integer arithmetic, with the carry flag.
#include <algorithm>
#include <limits>

#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// Twice as wide, with the same sign.
template <typename T>
using Wide = std::tuple_element_t<std::bit_width(sizeof(T) / 4) + (std::is_signed_v<T> ? 3 : 0),
                                  std::tuple<u32, u64, __uint128_t, s32, s64, __int128_t>>;

/// Arithmetic in this type wraps, where a short's would be promoted to int and could overflow.
template <typename T>
using Wrapping = std::conditional_t<sizeof(T) == 8, u64, u32>;

s32 saturate(s64 value) {
  return static_cast<s32>(std::clamp<s64>(value, std::numeric_limits<s32>::min(), std::numeric_limits<s32>::max()));
}

/// `operation` on both 16-bit halves of the operands.
template <typename Operation>
void apply_to_halves(Decoder& decoder, bool is_signed, Operation /*operation*/) {
  decoder.set_spread(Spread::halves);
  apply(decoder, {decoder.constant(is_signed)}, scalar([](u32 a, u32 b, u32 extends) {
          const auto half = [extends](u32 value) {
            return extends != 0 ? s32{static_cast<std::int16_t>(value)} : s32{static_cast<std::uint16_t>(value)};
          };
          return (static_cast<u32>(Operation()(half(a), half(b))) & 0xffff) |
                 static_cast<u32>(Operation()(half(a >> 16), half(b >> 16))) << 16;
        }));
}

/// destination = a + b + carry. As in the hardware, a subtraction adds the complement, and its flag is "no borrow".
void emit_carry_chain(Decoder& decoder, const Type& type, RegisterIndex a, RegisterIndex b, RegisterIndex carry,
                      bool sets_carry) {
  with_unsigned(decoder, type, [&]<typename T>(T) {
    const RegisterIndex sum =
        compute(decoder, {a, b, carry}, scalar([](T x, T y, u32 in) { return static_cast<T>(x + y + in); }));
    const auto carry_out = scalar([](T x, T y, u32 in) { return static_cast<u32>((Wide<T>{x} + y + in) >> kBits<T>); });
    if (sets_carry) decoder.emit(lanewise(carry_out), {kCarryFlag, a, b, carry});
    decoder.emit_copy(decoder.destination(0, type), sum, type.size);
  });
}

void decode_add_with_carry(Decoder& decoder, bool sets_carry) {
  const Type type = decoder.take_type();
  const bool subtracts = decoder.opcode().starts_with("sub");
  const RegisterIndex a = decoder.source(1, type);
  RegisterIndex b = decoder.source(2, type);
  const auto complement = [&]<typename T>(T) {
    return compute(decoder, {b}, scalar([](T x) { return static_cast<T>(~x); }));
  };
  if (subtracts) b = with_unsigned(decoder, type, complement);
  emit_carry_chain(decoder, type, a, b, decoder.opcode().ends_with('c') ? kCarryFlag : decoder.constant(subtracts),
                   sets_carry);
}

template <typename T>
auto addition() {
  if constexpr (sizeof(T) == 8) {
    return [](Words a, Words b) { return Words{a.low + b.low, a.high + b.high + (a.low + b.low < a.low ? 1 : 0)}; };
  } else {
    return [](T a, T b) { return static_cast<T>(a + b); };
  }
}

void decode_add_or_subtract(Decoder& decoder) {
  if (const bool sets_carry = decoder.take("cc"); sets_carry || decoder.opcode().ends_with('c'))
    return decode_add_with_carry(decoder, sets_carry);
  const bool adds = decoder.opcode() == "add";
  if (adds && decoder.take_one_of({"u16x2", "s16x2"})) return apply_to_halves(decoder, false, std::plus<>());
  if (decoder.take("sat")) {
    decoder.require_one_of({"s32"});
    return apply(decoder, {decoder.constant(adds ? 1 : ~u64{0})},
                 scalar([](s32 a, s32 b, s32 sign) { return saturate(a + s64{b} * sign); }));
  }
  with_unsigned(decoder, decoder.take_type(), [&]<typename T>(T) {
    if (adds) return apply(decoder, addition<T>());
    apply(decoder, [](T a, T b) { return static_cast<T>(a - b); });
  });
}

enum class Product : std::uint8_t { low, high, wide };

Computation multiplication(Decoder& decoder, const Type& type, Product part) {
  const auto low = []<typename T>(T) { return lanewise([](T a, T b) { return static_cast<T>(Wrapping<T>{a} * b); }); };
  const auto high = []<typename T>(T) {
    return lanewise([](T a, T b) { return static_cast<T>(Wide<T>{a} * b >> kBits<T>); });
  };
  const auto wide = []<typename T>(T) { return lanewise([](T a, T b) { return Wide<T>{a} * b; }); };
  if (part == Product::low) return with_unsigned(decoder, type, low);
  if (part == Product::high) return with_integer(decoder, type, high);
  return with_one_of<std::uint16_t, std::int16_t, u32, s32>(decoder, type, wide);
}

Computation multiplication_of_24_bits(Decoder& decoder, const Type& type, Product part) {
  if (part == Product::wide) decoder.lacks();
  return with_one_of<u32, s32>(decoder, type, [&]<typename T>(T) {
    static constexpr auto kProduct = [](T a, T b) {
      return Wide<T>{static_cast<T>(static_cast<u32>(a) << 8) >> 8} * (static_cast<T>(static_cast<u32>(b) << 8) >> 8);
    };
    if (part == Product::low) return lanewise(scalar([](T a, T b) { return static_cast<T>(kProduct(a, b)); }));
    return lanewise(scalar([](T a, T b) { return static_cast<T>(kProduct(a, b) >> 16); }));
  });
}

/// Addresses are mostly an index times a power of 2, for which two shifts are quicker than a wide product.
bool emit_wide_shift(Decoder& decoder, const Type& type, RegisterIndex product) {
  const Operand& factor = decoder.operand(2);
  if (type.size != 4 || factor.kind != Operand::Kind::constant) return false;
  const u64 bits = factor.constant.bits_as(type);
  if (!std::has_single_bit(bits) || bits < 2 || bits > 1U << 30) return false;
  const Computation shift = with_one_of<u32, s32>(decoder, type, []<typename T>(T) {
    return lanewise([](T a, u32 count) {
      return Words{static_cast<u32>(a) << count, static_cast<u32>(a >> (32 - count))};
    });
  });
  decoder.emit(shift, {product, decoder.source(1, type), decoder.constant(std::countr_zero(bits))});
  return true;
}

/// mul, mad, madc, mul24 and mad24.
void decode_multiply(Decoder& decoder) {
  const auto part = static_cast<Product>(decoder.require_one_of({"lo", "hi", "wide"}));
  const Type type = decoder.take_type();
  const Computation multiply = decoder.opcode().ends_with("24") ? multiplication_of_24_bits(decoder, type, part)
                                                                : multiplication(decoder, type, part);
  const Type result{type.name, type.kind, part == Product::wide ? 2 * type.size : type.size};
  const bool adds = decoder.opcode().starts_with("mad");
  const RegisterIndex product = adds ? decoder.temporary() : decoder.destination(0, result);
  if (part != Product::wide || !emit_wide_shift(decoder, type, product))
    decoder.emit(multiply, {product, decoder.source(1, type), decoder.source(2, type)});
  if (!adds) return;

  const RegisterIndex addend = decoder.source(3, result);
  const bool takes_carry = decoder.opcode() == "madc";
  if (const bool sets_carry = decoder.take("cc"); sets_carry || takes_carry) {
    return emit_carry_chain(decoder, result, product, addend, takes_carry ? kCarryFlag : decoder.constant(0),
                            sets_carry);
  }
  if (part == Product::high && type.name == "s32" && decoder.take("sat")) {
    return apply(decoder, {product, addend}, scalar([](s32 a, s32 b) { return saturate(s64{a} + b); }));
  }
  with_unsigned(decoder, result, [&]<typename T>(T) { apply(decoder, {product, addend}, addition<T>()); });
}

/// PTX leaves division by zero unspecified. It gives all ones here, as on the GPU.
void decode_divide(Decoder& decoder) {
  with_integer(decoder, decoder.take_type(), [&]<typename T>(T) {
    static constexpr auto kAllOnes = static_cast<T>(-1);
    if (decoder.opcode() == "rem") {
      return apply(decoder, scalar([](T a, T b) -> T {
                     if (b == 0) return kAllOnes;
                     return std::is_signed_v<T> && b == kAllOnes ? 0 : a % b;
                   }));
    }
    apply(decoder, scalar([](T a, T b) -> T {
            if (b == 0) return kAllOnes;
            return std::is_signed_v<T> && b == kAllOnes ? static_cast<T>(0 - static_cast<Wrapping<T>>(a)) : a / b;
          }));
  });
}

void decode_sign_change(Decoder& decoder) {
  with_one_of<std::int16_t, s32, s64>(decoder, decoder.take_type(), [&]<typename T>(T) {
    if (decoder.opcode() == "neg")
      return apply(decoder, [](T a) { return static_cast<T>(0 - static_cast<Wrapping<T>>(a)); });
    apply(decoder, [](T a) { return a < 0 ? static_cast<T>(0 - static_cast<Wrapping<T>>(a)) : a; });
  });
}

void decode_extremum(Decoder& decoder) {
  const bool is_min = decoder.opcode() == "min";
  const bool is_relu = decoder.take("relu");
  if (const std::optional<unsigned> is_signed = decoder.take_one_of({"u16x2", "s16x2"})) {
    if (is_min) apply_to_halves(decoder, *is_signed != 0, [](s32 a, s32 b) { return std::min(a, b); });
    if (!is_min) apply_to_halves(decoder, *is_signed != 0, [](s32 a, s32 b) { return std::max(a, b); });
    if (is_relu)
      apply(decoder, {decoder.destination(0, type_of<u32>())},
            scalar([](u32 a) { return a & ~((a >> 15 & 0x10001) * 0xffff); }));
    return;
  }
  with_integer(decoder, decoder.take_type(), [&]<typename T>(T) {
    if (is_min) return apply(decoder, [](T a, T b) { return a < b ? a : b; });
    apply(decoder, [](T a, T b) { return a > b ? a : b; });
  });
  if (is_relu) apply(decoder, {decoder.destination(0, type_of<s32>())}, [](s32 a) { return a > 0 ? a : 0; });
}

void decode_sum_of_difference(Decoder& decoder) {
  with_integer(decoder, decoder.take_type(), [&]<typename T>(T) {
    using U = Wrapping<T>;
    apply(decoder, scalar([](T a, T b, T c) {
            return static_cast<T>(static_cast<U>(c) + static_cast<U>(std::max(a, b)) - static_cast<U>(std::min(a, b)));
          }));
  });
}

s32 field(u32 word, unsigned index, unsigned width, bool is_signed) {
  const u32 at_top = word << (32 - width * (index + 1));
  return is_signed ? static_cast<s32>(at_top) >> (32 - width) : static_cast<s32>(at_top >> (32 - width));
}

/// dp4a and dp2a.
void decode_dot_product(Decoder& decoder) {
  const bool of_bytes = decoder.opcode() == "dp4a";
  const unsigned first_of_b = of_bytes ? 0 : 2 * decoder.require_one_of({"lo", "hi"});
  const unsigned a_is_signed = decoder.require_one_of({"u32", "s32"});
  const unsigned b_is_signed = decoder.require_one_of({"u32", "s32"});
  apply(decoder,
        {decoder.constant(of_bytes ? 4 : 2), decoder.constant(first_of_b),
         decoder.constant(a_is_signed | b_is_signed << 1)},
        scalar([](u32 a, u32 b, u32 sum, u32 count, u32 first, u32 signs) {
          for (unsigned index = 0; index < count; ++index) {
            sum += static_cast<u32>(field(a, index, 32 / count, (signs & 1) != 0) *
                                    field(b, first + index, 8, (signs & 2) != 0));
          }
          return sum;
        }));
}

/// In the order of the opcodes, and then of vset's comparisons.
enum class SimdOperation : std::uint8_t { add, sub, avrg, absdiff, min, max, eq, ne, lt, le, gt, ge };

struct SimdForm {
  SimdOperation operation;
  std::uint8_t width;
  bool result_is_signed;
  bool a_is_signed;
  bool b_is_signed;
  bool sums;
  bool saturates;
  bool unused = false;  // Makes it a register pair.
};

s32 combine_fields(SimdOperation operation, s32 a, s32 b) {
  switch (operation) {
    case SimdOperation::add: return a + b;
    case SimdOperation::sub: return a - b;
    case SimdOperation::avrg: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case SimdOperation::absdiff: return std::abs(a - b);
    case SimdOperation::min: return std::min(a, b);
    case SimdOperation::max: return std::max(a, b);
    case SimdOperation::eq: return a == b ? 1 : 0;
    case SimdOperation::ne: return a != b ? 1 : 0;
    case SimdOperation::lt: return a < b ? 1 : 0;
    case SimdOperation::le: return a <= b ? 1 : 0;
    case SimdOperation::gt: return a > b ? 1 : 0;
    case SimdOperation::ge: break;
  }
  return a >= b ? 1 : 0;
}

SimdOperation take_simd_operation(Decoder& decoder) {
  constexpr std::array<std::string_view, 6> kNames{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax"};
  const std::string_view name = decoder.opcode().substr(0, decoder.opcode().size() - 1);
  if (name == "vset")
    return static_cast<SimdOperation>(kNames.size() + decoder.require_one_of({"eq", "ne", "lt", "le", "gt", "ge"}));
  return static_cast<SimdOperation>(std::find(kNames.begin(), kNames.end(), name) - kNames.begin());
}

/// The video instructions on two halves or four bytes, with whole registers: no selectors.
void decode_simd_video(Decoder& decoder) {
  const auto take_sign = [&] { return decoder.require_one_of({"u32", "s32"}) == 1; };
  const SimdOperation operation = take_simd_operation(decoder);
  const bool sums = decoder.take("add");
  const SimdForm form{.operation = operation,
                      .width = static_cast<std::uint8_t>(decoder.opcode().ends_with('4') ? 8 : 16),
                      .result_is_signed = operation < SimdOperation::eq && take_sign(),
                      .a_is_signed = take_sign(),
                      .b_is_signed = take_sign(),
                      .sums = sums,
                      .saturates = !sums && decoder.take("sat")};
  apply(decoder, {decoder.constant(std::bit_cast<u64>(form))}, scalar([](u32 a, u32 b, u32 sum, SimdForm how) {
          const s32 mask = (1 << how.width) - 1;
          const s32 least = how.result_is_signed ? -(1 << (how.width - 1)) : 0;
          u32 packed = 0;
          for (unsigned index = 0; index < 32U / how.width; ++index) {
            const s32 value = combine_fields(how.operation, field(a, index, how.width, how.a_is_signed),
                                             field(b, index, how.width, how.b_is_signed));
            sum += static_cast<u32>(value);
            packed |= static_cast<u32>((how.saturates ? std::clamp(value, least, least + mask) : value) & mask)
                      << (index * how.width);
          }
          return how.sums ? sum : packed;
        }));
}

/// The one form of vshl and vshr that CUB uses.
void decode_shift_and_add(Decoder& decoder) {
  for (const std::string_view modifier : {"u32", "u32", "u32", "clamp", "add"}) decoder.require_one_of({modifier});
  if (decoder.opcode() == "vshl")
    return apply(decoder, [](u32 a, u32 count, u32 c) { return (count < 32 ? a << count : 0) + c; });
  apply(decoder, [](u32 a, u32 count, u32 c) { return (count < 32 ? a >> count : 0) + c; });
}

}  // namespace

Instructions integer_instructions() {
  return {{"add sub addc subc", decode_add_or_subtract, Spread::upward},
          {"mul mad madc mul24 mad24", decode_multiply, Spread::upward},
          {"div rem", decode_divide},
          {"abs neg", decode_sign_change},
          {"min max", decode_extremum},
          {"sad", decode_sum_of_difference},
          {"dp4a dp2a", decode_dot_product, Spread::upward},
          {"vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2", decode_simd_video, Spread::none},
          {"vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4", decode_simd_video, Spread::none},
          {"vshl vshr", decode_shift_and_add, Spread::upward}};
}

}  // namespace cubin::emulator
