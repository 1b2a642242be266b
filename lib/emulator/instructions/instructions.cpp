#include "emulator/instructions/instructions.hpp"

#include <algorithm>

namespace cubin::emulator {
namespace {

using Table = std::unordered_map<std::string_view, void (*)(Decoder&)>;

Table table_of(std::initializer_list<Opcodes> families) {
  Table table;
  for (const Opcodes& family : families) {
    for (const Opcode& opcode : family) table.emplace(opcode.name, opcode.decode);
  }
  return table;
}

}  // namespace

bool is_half_type(const Type& type) { return type.name.starts_with("f16") || type.name.starts_with("bf16"); }

void decode_statement(Decoder& decoder) {
  static const Table floats = table_of({float_opcodes()});
  static const Table others = table_of({integer_opcodes(), bit_opcodes(), comparison_opcodes(), conversion_opcodes(),
                                        move_opcodes(), load_store_opcodes(), atomic_opcodes(), async_opcodes(),
                                        collective_opcodes(), control_opcodes(), matrix_opcodes(), texture_opcodes()});
  if (const auto found = floats.find(decoder.opcode()); found != floats.end()) {
    const Type type = decoder.peek_type();
    if (is_half_type(type)) return decode_half(decoder);
    if (type.kind == Type::Kind::floating) return found->second(decoder);
  }
  const auto found = others.find(decoder.opcode());
  if (found == others.end()) decoder.lacks();
  found->second(decoder);
}

}  // namespace cubin::emulator
