// setp, set, selp and slct.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

enum Order : u32 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

/// A relation is the set of orders in which it holds.
u32 take_relation(Decoder& decoder) {
  constexpr std::array<u32, 6> kOrdered{kEqual, kLess | kGreater, kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  if (const auto position = decoder.take_one_of({"eq", "ne", "lt", "le", "gt", "ge"})) return kOrdered.at(*position);
  if (const auto position = decoder.take_one_of({"equ", "neu", "ltu", "leu", "gtu", "geu"}))
    return kOrdered.at(*position) | kUnordered;
  if (const auto position = decoder.take_one_of({"lo", "ls", "hi", "hs"})) return kOrdered.at(2 + *position);
  return decoder.require_one_of({"num", "nan"}) == 0 ? kLess | kEqual | kGreater : u32{kUnordered};
}

template <typename T>
Computation comparing() {
  return lanewise([](T a, T b, u32 relation) {
    const u32 order = (a < b ? kLess : 0U) | (a == b ? kEqual : 0U) | (a > b ? kGreater : 0U);
    return truth(((order != 0 ? order : kUnordered) & relation) != 0);
  });
}

Computation comparing_words(bool wants_equal) {
  if (wants_equal) return lanewise([](u32 a, u32 b) { return truth(a == b); });
  return lanewise([](u32 a, u32 b) { return truth(a != b); });
}

/// The common relations have handlers of their own, which ignore the operand that holds the relation.
template <typename T>
Computation comparing(u32 relation) {
  if constexpr (sizeof(T) == 4) {
    if (relation == kLess) return lanewise([](T a, T b) { return truth(a < b); });
    if (relation == kGreater) return lanewise([](T a, T b) { return truth(a > b); });
    if (relation == (kLess | kEqual)) return lanewise([](T a, T b) { return truth(a <= b); });
    if (relation == (kGreater | kEqual)) return lanewise([](T a, T b) { return truth(a >= b); });
  }
  if constexpr (sizeof(T) == 4 && std::is_integral_v<T>) {
    if (relation == kEqual || relation == (kLess | kGreater)) return comparing_words(relation == kEqual);
  }
  return comparing<T>();
}

/// Compares a statement's first two sources, and combines that with its third.
class Comparison {
 public:
  Comparison(Decoder& decoder, const Type& type)
      : decoder_(decoder),
        type_(type),
        relation_(take_relation(decoder)),
        flushes_(decoder.take("ftz")),
        combination_(decoder.take_one_of({"and", "or", "xor"})) {}

  [[nodiscard]] bool is_of_pairs() const { return is_half_type(type_) && type_.size == 4; }

  /// The first or the second result: of the two halves of pairs, or else the comparison and its opposite.
  void emit(RegisterIndex result, unsigned which) {
    const u32 relation = which == 1 && !is_of_pairs() ? relation_ ^ 15 : relation_;
    const unsigned half = is_of_pairs() ? which : 0;
    const RegisterIndex compared = combination_ ? decoder_.temporary() : result;
    decoder_.emit(handler(relation), {compared, prepared(1, half), prepared(2, half), decoder_.constant(relation)});
    if (!combination_) return;
    const std::array combine{lanewise([](u32 a, u32 b) { return a & b; }), lanewise([](u32 a, u32 b) { return a | b; }),
                             lanewise([](u32 a, u32 b) { return a ^ b; })};
    decoder_.emit(combine.at(*combination_), {result, compared, decoder_.source(3, type_of<Predicate>())}).spread =
        Spread::none;
  }

 private:
  RegisterIndex prepared(std::size_t index, unsigned half) {
    const RegisterIndex source = decoder_.source(index, type_);
    if (is_half_type(type_)) return widen_half(decoder_, source, type_, half, flushes_);
    return flushes_ && type_.name == "f32" ? flush_subnormals(decoder_, source) : source;
  }

  Computation handler(u32 relation) {
    if (type_.name == "f64") return comparing<double>();
    if (type_.name == "f32" || is_half_type(type_)) return comparing<float>(relation);
    return with_integer(decoder_, type_, [&]<typename T>(T) { return comparing<T>(relation); });
  }

  Decoder& decoder_;
  Type type_;
  u32 relation_;
  bool flushes_;
  std::optional<unsigned> combination_;
};

void decode_set_predicate(Decoder& decoder) {
  Comparison comparison(decoder, decoder.take_type());
  const std::span<const Operand> results = decoder.items(0);
  const RegisterIndex first = decoder.destination(results.front(), type_of<Predicate>());
  if (results.size() == 1) return comparison.emit(first, 0);
  const RegisterIndex held = decoder.temporary();  // The first result may be the third source.
  comparison.emit(held, 0);
  comparison.emit(decoder.destination(results[1], type_of<Predicate>()), 1);
  decoder.emit_copy(first, held, 4);
}

/// True is 1.0 in a float, and all ones in an integer.
void decode_set(Decoder& decoder) {
  const Type type = decoder.take_type();
  Comparison comparison(decoder, decoder.take_type());
  u32 true_bits = type.name == "f32" ? std::bit_cast<u32>(1.0F) : ~0U;
  if (is_half_type(type)) true_bits = 0x10001 * static_cast<u32>(encode_float(half_format(type), 1));
  const RegisterIndex low = decoder.temporary();
  const RegisterIndex high = comparison.is_of_pairs() ? decoder.temporary() : low;
  comparison.emit(low, 0);
  if (comparison.is_of_pairs()) comparison.emit(high, 1);
  decoder
      .emit(lanewise([](u32 a, u32 b, u32 bits) { return ((a & 0xffff) | b << 16) & bits; }),
            {decoder.destination(0, type), low, high, decoder.constant(true_bits)})
      .spread = Spread::none;
}

void emit_selection(Decoder& decoder, const Type& type, RegisterIndex condition) {
  const RegisterIndex result = decoder.destination(0, type);
  const RegisterIndex a = decoder.source(1, type);
  const RegisterIndex b = decoder.source(2, type);
  decoder.set_spread(Spread::none);
  for (unsigned word = 0; 4 * word < type.size; ++word) {
    decoder.emit(lanewise([](u32 x, u32 y, u32 picks_x) { return (x & picks_x) | (y & ~picks_x); }),
                 {result + word, a + word, b + word, condition});
  }
}

void decode_select(Decoder& decoder) {
  emit_selection(decoder, decoder.take_type(), decoder.source(3, type_of<Predicate>()));
}

void decode_select_by_sign(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Type tested = decoder.take_type();
  RegisterIndex value = decoder.source(3, tested);
  if (decoder.take("ftz")) value = flush_subnormals(decoder, value);
  const RegisterIndex condition = decoder.temporary();
  decoder.emit(tested.name == "f32" ? comparing<float>() : comparing<s32>(),
               {condition, value, decoder.constant(0), decoder.constant(kGreater | kEqual)});
  emit_selection(decoder, type, condition);
}

}  // namespace

Instructions comparison_instructions() {
  return {
      {"setp", decode_set_predicate}, {"set", decode_set}, {"selp", decode_select}, {"slct", decode_select_by_sign}};
}

}  // namespace cubin::emulator
