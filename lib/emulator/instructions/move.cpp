// mov, and the instructions on addresses: cvta, isspacep, mapa and getctarank.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// mov between a whole register and a vector of its parts.
void emit_pack_or_unpack(Decoder& decoder, const Type& type, bool packs) {
  const std::span<const Operand> parts = decoder.items(packs ? 1 : 0);
  if (type.kind != Type::Kind::bits || type.size % parts.size() != 0 || (parts.size() != 2 && parts.size() != 4))
    decoder.lacks();
  const Type part_type{"b", Type::Kind::bits, static_cast<unsigned>(type.size / parts.size())};
  const RegisterIndex whole = packs ? decoder.destination(0, type) : decoder.source(1, type);
  for (unsigned index = 0; index < parts.size(); ++index) {
    const RegisterIndex word = whole + index * part_type.size / 4;
    const unsigned shift = 8 * (index * part_type.size % 4);
    const RegisterIndex part =
        packs ? decoder.source(parts[index], part_type) : decoder.destination(parts[index], part_type);
    if (shift == 0) {
      decoder.emit_copy(packs ? word : part, packs ? part : word, part_type.size);
    } else if (packs) {
      decoder.emit(lanewise([](u32 below, u32 value, u32 by) { return (below & ((1U << by) - 1)) | value << by; }),
                   {word, word, part, decoder.constant(shift)});
    } else {
      decoder.emit(lanewise([](u32 value, u32 by) { return value >> by; }), {part, word, decoder.constant(shift)});
    }
  }
}

/// All elements are read before any is written, as in a swap.
void emit_vector_move(Decoder& decoder, const Type& type, std::size_t count) {
  if (decoder.items(1).size() != count || type.size > 8) decoder.lacks();
  std::vector<RegisterIndex> values;
  for (const Operand& element : decoder.items(1))
    decoder.emit_copy(values.emplace_back(decoder.temporary()), decoder.source(element, type), type.size);
  for (std::size_t index = 0; index < count; ++index)
    decoder.emit_copy(decoder.destination(decoder.items(0, count)[index], type), values[index], type.size);
}

void decode_move(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (const std::optional<unsigned> vector = decoder.take_one_of({"v2", "v4"}))
    return emit_vector_move(decoder, type, 2U << *vector);
  if (decoder.items(0).size() > 1) return emit_pack_or_unpack(decoder, type, /*packs=*/false);
  if (decoder.items(1).size() > 1) return emit_pack_or_unpack(decoder, type, /*packs=*/true);
  decoder.emit_copy(decoder.destination(0, type), decoder.source(1, type), type.size);
}

enum class AddressWindow : std::uint8_t { global, local, constant, parameters, shared };

AddressWindow take_window(Decoder& decoder) {
  if (decoder.take_one_of({"shared", "shared::cta", "shared::cluster"})) return AddressWindow::shared;
  if (decoder.take("param::entry")) return AddressWindow::parameters;
  return static_cast<AddressWindow>(decoder.require_one_of({"global", "local", "const", "param"}));
}

void decode_convert_address(Decoder& decoder) {
  const bool to_generic = !decoder.take("to");
  const bool is_shared = take_window(decoder) == AddressWindow::shared;
  const Type type = decoder.take_type();
  if (!is_shared) return decoder.emit_copy(decoder.destination(0, type), decoder.source(1, type), type.size);
  if (to_generic) return apply(decoder, [](u32 offset) { return kSharedWindow + offset; });
  apply(decoder, [](u64 address) { return address - kSharedWindow; });
}

void decode_test_space(Decoder& decoder) {
  if (decoder.take_one_of({"shared", "shared::cta"})) {
    return apply(decoder, {decoder.function().program().shared_address(0)}, scalar([](u64 address, u32 window) {
                   return truth(address - kSharedWindow - window < kBlockWindowSize);
                 }));
  }
  apply(decoder, {decoder.constant(static_cast<u64>(take_window(decoder)))},
        scalar([](u64 address, AddressWindow wanted) {
          AddressWindow actual = AddressWindow::global;  // Null included, as on the GPU.
          if (space_of(address) == Space::shared) actual = AddressWindow::shared;
          if (space_of(address) == Space::local) actual = AddressWindow::local;
          if (address - kConstantBase < kLowWindowSize) actual = AddressWindow::constant;
          // The parameters' window lies within the global one.
          const bool is_parameter = address - kParameterBase < kLowWindowSize;
          return truth(actual == wanted || (is_parameter && wanted == AddressWindow::parameters));
        }));
}

// The lower half of a generic address is the shared one, so the next two treat both kinds alike.

void decode_map_address(Decoder& decoder) {
  decoder.take("shared::cluster");
  if (decoder.require_one_of({"u32", "u64"}) == 0)
    return apply(decoder, [](u32 address, u32 rank) { return with_rank(address, rank); });
  apply(decoder,
        scalar([](u64 address, u32 rank) { return address >> 32 << 32 | with_rank(static_cast<u32>(address), rank); }));
}

void decode_get_rank(Decoder& decoder) {
  decoder.take("shared::cluster");
  decoder.require_one_of({"u32", "u64"});
  apply(decoder, [](u32 address) { return rank_in(address); });
}

}  // namespace

Instructions move_instructions() {
  return {{"mov", decode_move, Spread::none},
          {"cvta", decode_convert_address},
          {"isspacep", decode_test_space},
          {"mapa", decode_map_address},
          {"getctarank", decode_get_rank}};
}

}  // namespace cubin::emulator
