// The instruction set. Each file here decodes one family of opcodes, and holds their handlers.
#pragma once

#include "emulator/decoder.hpp"

namespace cubin::emulator {

struct Opcode {
  std::string_view name;
  void (*decode)(Decoder&);
};
using Opcodes = std::vector<Opcode>;

// Opcodes such as `add` are in both of the first two. The type decides.
Opcodes integer_opcodes();
Opcodes float_opcodes();

Opcodes bit_opcodes();
Opcodes comparison_opcodes();
Opcodes conversion_opcodes();
Opcodes move_opcodes();
Opcodes load_store_opcodes();
Opcodes atomic_opcodes();
Opcodes async_opcodes();
Opcodes collective_opcodes();
Opcodes control_opcodes();
Opcodes matrix_opcodes();
Opcodes texture_opcodes();

void decode_statement(Decoder& decoder);

// What the families share.

bool is_half_type(const Type& type);

/// Any arithmetic on f16, bf16 or a pair of them.
void decode_half(Decoder& decoder);

/// A temporary with an f32's subnormals flushed to zero.
PlaneIndex flush_subnormals(Decoder& decoder, PlaneIndex value);

/// A temporary with one half (0 or 1) of an f16 or bf16 operand as an f32.
PlaneIndex widen_half(Decoder& decoder, PlaneIndex value, const Type& type, unsigned half, bool flushes);

/// Two planes with the value of a register such as %tid.x.
PlaneIndex read_special_register(Decoder& decoder, std::string_view name);

/// Takes the modifiers that give a memory instruction its state space, ordering and scope. The size is left 0.
Access take_access(Decoder& decoder);

/// Takes the hints about caching, which change no result, with the operand at `policy_index` if one belongs to them.
void take_cache_hints(Decoder& decoder, std::size_t policy_index);

/// Move a register to or from a slot of the function's frame.
void emit_slot_load(Decoder& decoder, PlaneIndex plane, const Slot& slot);
void emit_slot_store(Decoder& decoder, PlaneIndex plane, const Slot& slot);

/// A step that runs `operation` once all the warp's live lanes have come to it. All 32 must be alive.
Step& emit_warp_wide(Decoder& decoder, Handler operation, std::vector<PlaneIndex> operands);

/// The handler for a call of vprintf or the like, whose call site is the step's mode. Null if there is no such
/// function.
Handler find_system_call(std::string_view name);

void emit_prologue(Decoder& decoder);
void emit_jump(Decoder& decoder, std::size_t statement);

}  // namespace cubin::emulator
