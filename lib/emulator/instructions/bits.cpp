// Logic, shifts and bit fields.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// The lowest `count` bits, for any count.
template <typename U>
U low_mask(u32 count) {
  return count >= kBits<U> ? static_cast<U>(~U{0}) : static_cast<U>((U{1} << count) - 1);
}

/// Logic treats each word alike, whatever the type, predicates included.
template <typename Operation>
void decode_logic(Decoder& decoder) {
  const Type type = decoder.take_type();
  const RegisterIndex result = decoder.destination(0, type);
  const RegisterIndex a = decoder.source(1, type);
  const RegisterIndex b = decoder.opcode() == "not" ? decoder.constant(~u64{0}) : decoder.source(2, type);
  if (type.size > 8) decoder.lacks();
  for (unsigned word = 0; 4 * word < type.size; ++word) {
    decoder.emit(lanewise([](u32 x, u32 y) -> u32 { return Operation()(x, y); }), {result + word, a + word, b + word});
  }
}

void decode_logical_not(Decoder& decoder) {
  with_unsigned(decoder, decoder.take_type(),
                [&]<typename T>(T) { apply(decoder, scalar([](T a) { return static_cast<T>(a == 0); })); });
}

void decode_lookup_logic(Decoder& decoder) {
  decoder.require_one_of({"b32"});
  apply(decoder, [](u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
    for (unsigned row = 0; row < 8; ++row) {
      const auto is_set = [](u32 word, unsigned bit) { return 0 - (word >> bit & 1); };
      result |= is_set(table, row) & ~(a ^ is_set(row, 2)) & ~(b ^ is_set(row, 1)) & ~(c ^ is_set(row, 0));
    }
    return result;
  });
}

/// A count beyond the width shifts everything out.
void decode_shift(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (decoder.opcode() == "shl") {
    return with_unsigned(decoder, type, [&]<typename T>(T) {
      if constexpr (sizeof(T) == 8) {
        apply(decoder, [](Words a, u32 count) {
          const u32 low = a.low << count % 32;
          const u32 high = a.high << count % 32 | a.low >> 1 >> (31 - count % 32);
          return Words{count < 32 ? low : 0, count < 32 ? high : count < 64 ? low : 0};
        });
      } else {
        apply(decoder, [](T a, u32 count) { return static_cast<T>(count < kBits<T> ? a << count : 0); });
      }
    });
  }
  with_integer(decoder, type, [&]<typename T>(T) {
    apply(decoder,
          [](T a, u32 count) { return static_cast<T>(count < kBits<T> ? a >> count : a >> (kBits<T> - 1) >> 1); });
  });
}

void decode_funnel_shift(Decoder& decoder) {
  const bool is_left = decoder.require_one_of({"r", "l"}) != 0;
  const RegisterIndex count_mask = decoder.constant(decoder.require_one_of({"clamp", "wrap"}) != 0 ? 31 : ~0U);
  decoder.require_one_of({"b32"});
  const auto left = [](u32 low, u32 high, u32 count, u32 mask) {
    return static_cast<u32>((u64{high} << 32 | low) << std::min(count & mask, 32U) >> 32);
  };
  const auto right = [](u32 low, u32 high, u32 count, u32 mask) {
    return static_cast<u32>((u64{high} << 32 | low) >> std::min(count & mask, 32U));
  };
  is_left ? apply(decoder, {count_mask}, left) : apply(decoder, {count_mask}, right);
}

/// popc, clz and brev.
void decode_count_or_reverse(Decoder& decoder) {
  if (decoder.opcode() == "brev") decoder.set_spread(Spread::none);
  with_one_of<u32, u64>(decoder, decoder.take_type(), [&]<typename T>(T) {
    if (decoder.opcode() == "popc") return apply(decoder, scalar([](T a) { return std::popcount(a); }));
    if (decoder.opcode() == "clz") return apply(decoder, scalar([](T a) { return std::countl_zero(a); }));
    apply(decoder, scalar([](T a) {
            T reversed = 0;
            for (unsigned bit = 0; bit < kBits<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
            return reversed;
          }));
  });
}

void decode_find_highest(Decoder& decoder) {
  const RegisterIndex gives_shift = decoder.constant(decoder.take("shiftamt"));
  with_one_of<u32, s32, u64, s64>(decoder, decoder.take_type(), [&]<typename T>(T) {
    apply(decoder, {gives_shift}, scalar([](T a, u32 as_shift) {
            const auto significant = static_cast<std::make_unsigned_t<T>>(std::cmp_less(a, 0) ? ~a : a);
            const auto leading = static_cast<u32>(std::countl_zero(significant));
            if (significant == 0) return ~0U;
            return as_shift != 0 ? leading : kBits<T> - 1 - leading;
          }));
  });
}

void decode_find_nth(Decoder& decoder) {
  decoder.require_one_of({"b32"});
  apply(decoder, scalar([](u32 mask, u32 base, s32 offset) {
          if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
          s64 left = std::abs(s64{offset});
          for (u32 position = base; position < 32; position += (offset > 0 ? 1 : ~0U)) {
            if ((mask >> position & 1) != 0 && --left == 0) return position;
          }
          return ~0U;
        }));
}

void decode_extract_field(Decoder& decoder) {
  with_one_of<u32, s32, u64, s64>(decoder, decoder.take_type(), [&]<typename T>(T) {
    using U = std::make_unsigned_t<T>;
    apply(decoder, [](U a, u32 position, u32 length) -> U {
      position &= 0xff;
      length &= 0xff;
      if (length == 0) return 0;
      const U kept = low_mask<U>(position < kBits<T> ? std::min(length, kBits<T> - position) : 0);
      const bool is_negative = std::is_signed_v<T> && (a >> std::min(position + length - 1, kBits<T> - 1) & 1) != 0;
      return (a >> position % kBits<T> & kept) | (is_negative ? ~kept : 0);
    });
  });
}

void decode_insert_field(Decoder& decoder) {
  with_one_of<u32, u64>(decoder, decoder.take_type(), [&]<typename T>(T) {
    apply(decoder, [](T field, T into, u32 position, u32 length) -> T {
      position &= 0xff;
      if (position >= kBits<T>) return into;
      const T mask = low_mask<T>(length & 0xff) << position;
      return (into & ~mask) | (field << position & mask);
    });
  });
}

/// bmsk and szext.
void decode_mask_or_extend(Decoder& decoder) {
  const RegisterIndex count_mask = decoder.constant(decoder.require_one_of({"clamp", "wrap"}) != 0 ? 31 : ~0U);
  const Type type = decoder.take_type();
  if (decoder.opcode() == "bmsk") {
    return apply(decoder, {count_mask}, scalar([](u32 start, u32 length, u32 mask) {
                   return (start & mask) < 32 ? low_mask<u32>(length & mask) << (start & mask) : 0;
                 }));
  }
  with_one_of<u32, s32>(decoder, type, [&]<typename T>(T) {
    apply(decoder, {count_mask}, scalar([](u32 a, u32 length, u32 mask) -> T {
            const u32 dropped = 32 - std::min(length & mask, 32U);
            return dropped == 32 ? 0 : static_cast<T>(a << dropped) >> dropped;
          }));
  });
}

/// Each nibble of the selector picks a byte, and its top bit asks for that byte's sign instead.
u32 permute(u32 a, u32 b, u32 selector) {
  u32 result = 0;
  for (unsigned byte = 0; byte < 4; ++byte, selector >>= 4) {
    const auto picked = static_cast<u32>((u64{b} << 32 | a) >> (8 * (selector & 7)) & 0xff);
    result |= ((selector & 8) != 0 ? (picked >> 7) * 0xff : picked) << (8 * byte);
  }
  return result;
}

void decode_permute(Decoder& decoder) {
  decoder.require_one_of({"b32"});
  const std::optional<unsigned> mode = decoder.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (!mode) return apply(decoder, [](u32 a, u32 b, u32 selector) { return permute(a, b, selector); });
  // A mode is four selectors, the last first, of which the third operand picks one.
  constexpr std::array<u64, 6> kSelectors{0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                                          0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  apply(decoder, {decoder.constant(kSelectors.at(*mode))}, scalar([](u32 a, u32 b, u32 choice, u64 selectors) {
          return permute(a, b, static_cast<u32>(selectors >> (16 * (choice & 3))));
        }));
}

}  // namespace

Instructions bit_instructions() {
  return {{"and", decode_logic<std::bit_and<>>, Spread::none},
          {"or", decode_logic<std::bit_or<>>, Spread::none},
          {"xor not", decode_logic<std::bit_xor<>>, Spread::none},
          {"cnot", decode_logical_not},
          {"lop3", decode_lookup_logic, Spread::none},
          {"shl shr", decode_shift, Spread::none},
          {"shf", decode_funnel_shift, Spread::none},
          {"popc clz brev", decode_count_or_reverse},
          {"bfind", decode_find_highest},
          {"fns", decode_find_nth},
          {"bfe", decode_extract_field, Spread::none},
          {"bfi", decode_insert_field, Spread::none},
          {"bmsk szext", decode_mask_or_extend, Spread::none},
          {"prmt", decode_permute, Spread::none}};
}

}  // namespace cubin::emulator
