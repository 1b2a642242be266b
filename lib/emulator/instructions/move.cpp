// mov, and the instructions that change how an address is written.
#include "emulator/access.hpp"
#include "emulator/address_map.hpp"
#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace cubin::emulator {
namespace {

/// The type of each part when `whole` is split into a vector.
Type part_of(Decoder& decoder, const Type& whole, std::size_t parts) {
  if (whole.kind != Type::Kind::bits || whole.size % parts != 0 || (parts != 2 && parts != 4)) decoder.lacks();
  return {"b", Type::Kind::bits, static_cast<unsigned>(whole.size / parts)};
}

void emit_pack(Decoder& decoder, const Type& type, std::span<const Operand> parts) {
  const Type part = part_of(decoder, type, parts.size());
  const PlaneIndex result = decoder.destination(0, type);
  for (unsigned index = 0; index < parts.size(); ++index) {
    const PlaneIndex word = result + index * part.size / 4;
    const unsigned shift = 8 * (index * part.size % 4);
    const PlaneIndex source = decoder.source(parts[index], part);
    if (shift == 0) {
      decoder.emit_copy(word, source, part.size);
    } else {
      decoder.emit(lanewise([](u32 below, u32 value, u32 by) { return (below & ((1U << by) - 1)) | value << by; }),
                   {word, word, source, decoder.constant(shift)});
    }
  }
}

void emit_unpack(Decoder& decoder, const Type& type, std::span<const Operand> parts) {
  const Type part = part_of(decoder, type, parts.size());
  const PlaneIndex source = decoder.source(1, type);
  for (unsigned index = 0; index < parts.size(); ++index) {
    const PlaneIndex word = source + index * part.size / 4;
    const unsigned shift = 8 * (index * part.size % 4);
    const PlaneIndex result = decoder.destination(parts[index], part);
    if (shift == 0) {
      decoder.emit_copy(result, word, part.size);
    } else {
      decoder.emit(lanewise([](u32 value, u32 by) { return value >> by; }), {result, word, decoder.constant(shift)});
    }
  }
}

void decode_move(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (decoder.items(0).size() > 1) return emit_unpack(decoder, type, decoder.items(0));
  if (decoder.items(1).size() > 1) return emit_pack(decoder, type, decoder.items(1));
  decoder.emit_copy(decoder.destination(0, type), decoder.source(1, type), type.size);
}

enum class Window : std::uint8_t { global, local, constant, parameters, shared };

Window take_window(Decoder& decoder) {
  if (decoder.take_one_of({"shared", "shared::cta", "shared::cluster"})) return Window::shared;
  if (decoder.take("param::entry")) return Window::parameters;
  return static_cast<Window>(decoder.require_one_of({"global", "local", "const", "param"}));
}

void decode_convert_address(Decoder& decoder) {
  const bool to_generic = !decoder.take("to");
  const bool is_shared = take_window(decoder) == Window::shared;
  const Type type = decoder.take_type();
  if (!is_shared) return decoder.emit_copy(decoder.destination(0, type), decoder.source(1, type), type.size);
  if (to_generic) return apply(decoder, [](u32 offset) { return kSharedWindow + offset; });
  apply(decoder, [](u64 address) { return address - kSharedWindow; });
}

void decode_test_space(Decoder& decoder) {
  apply(decoder,
        [](u64 address, Window wanted) {
          Window actual = Window::global;  // Null included, as on the GPU.
          if (space_of(address) == Space::shared) actual = Window::shared;
          if (space_of(address) == Space::local) actual = Window::local;
          if (address - kConstantBase < kLowWindowSize) actual = Window::constant;
          const bool is_parameter =
              address - kParameterBase < kLowWindowSize;  // Their window lies within the global one.
          return truth(actual == wanted || (is_parameter && wanted == Window::parameters));
        },
        {decoder.constant(static_cast<u64>(take_window(decoder)))});
}

}  // namespace

Opcodes move_opcodes() {
  return {{"mov", decode_move}, {"cvta", decode_convert_address}, {"isspacep", decode_test_space}};
}

}  // namespace cubin::emulator
