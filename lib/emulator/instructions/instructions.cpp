#include "emulator/instructions/instructions.hpp"

#include "support/text.hpp"

namespace cubin::emulator {
namespace {

using Table = std::map<std::string, Instruction, std::less<>>;

Table table_of(std::initializer_list<Instructions> families) {
  Table table;
  for (const Instructions& family : families) {
    for (const Instruction& instruction : family) {
      for (const std::string& name : split(instruction.names, ' ')) table.emplace(name, instruction);
    }
  }
  return table;
}

}  // namespace

bool is_half_type(const Type& type) { return type.name.starts_with("f16") || type.name.starts_with("bf16"); }

void apply(Decoder& decoder, const Computation& computation, const Type& result, std::span<const Type> arguments,
           std::initializer_list<RegisterIndex> extra) {
  std::vector<RegisterIndex> operands{decoder.destination(0, result)};
  for (const Type& type : arguments.first(arguments.size() - extra.size()))
    operands.push_back(decoder.source(operands.size(), type));
  operands.insert(operands.end(), extra);
  decoder.emit(computation, std::move(operands));
}

void decode_statement(Decoder& decoder) {
  static const Table floats = table_of({float_instructions()});
  static const Table others =
      table_of({integer_instructions(), bit_instructions(), comparison_instructions(), conversion_instructions(),
                move_instructions(), load_store_instructions(), atomic_instructions(), async_instructions(),
                tensormap_instructions(), mbarrier_instructions(), collective_instructions(), control_instructions(),
                matrix_instructions(), wgmma_instructions(), texture_instructions()});
  if (const auto found = floats.find(decoder.opcode()); found != floats.end()) {
    const Type type = decoder.peek_type();
    if (is_half_type(type) && !decoder.has("f32")) return decode_half(decoder);
    if (type.kind == Type::Kind::floating || type.name == "f32x2") return found->second.decode(decoder);
  }
  const auto found = others.find(decoder.opcode());
  if (found == others.end()) decoder.lacks();
  decoder.set_spread(found->second.spread);
  found->second.decode(decoder);
}

}  // namespace cubin::emulator
