// The instruction set. Each file here decodes one family of instructions, and holds their handlers.
//
// To add an instruction, write a decode function in its family's file, and list it in the table at that file's end.
#pragma once

#include <algorithm>

#include "emulator/access.hpp"
#include "emulator/instructions/lanewise.hpp"
#include "emulator/tensor_map.hpp"
#include "support/error.hpp"

namespace cubin::emulator {

struct Instruction {
  std::string_view names;  ///< Separated by spaces: "add sub".
  void (*decode)(Decoder&);
  Spread spread = Spread::all;  ///< Unless `decode` sets another.
};
using Instructions = std::vector<Instruction>;

// Instructions such as `add` are in both of the first two families. The type modifier chooses between them.
Instructions integer_instructions();
Instructions float_instructions();

Instructions bit_instructions();
Instructions comparison_instructions();
Instructions conversion_instructions();
Instructions move_instructions();
Instructions load_store_instructions();
Instructions atomic_instructions();
Instructions async_instructions();
Instructions tensormap_instructions();
Instructions mbarrier_instructions();
Instructions collective_instructions();
Instructions control_instructions();
Instructions matrix_instructions();
Instructions wgmma_instructions();
Instructions texture_instructions();

void decode_statement(Decoder& decoder);

// What the families share.

bool is_half_type(const Type& type);

/// Any arithmetic on f16, bf16 or a pair of them.
void decode_half(Decoder& decoder);

/// A temporary with an f32's subnormals flushed to zero.
RegisterIndex flush_subnormals(Decoder& decoder, RegisterIndex value);

/// A temporary with one half (0 or 1) of an f16 or bf16 operand as an f32.
RegisterIndex widen_half(Decoder& decoder, RegisterIndex value, const Type& type, unsigned half, bool flushes);

/// Two registers with the value of a register such as %tid.x.
RegisterIndex read_special_register(Decoder& decoder, std::string_view name);

/// For a step that reads one: whether each thread gets the same value in every block of its rank, at any time.
bool is_same_in_all_blocks(const Step& special);

/// Takes the modifiers that give a memory instruction its state space, ordering and scope. The size is left 0.
Access take_access(Decoder& decoder);

/// Takes the hints about caching, which change no result, with the operand at `policy_index` if one belongs to them.
void take_cache_hints(Decoder& decoder, std::size_t policy_index);

/// Loads a register from a slot of the function's frame, or stores it there.
void emit_slot_access(Decoder& decoder, Opcode load_or_store, RegisterIndex reg, const Slot& slot);

/// Emits a step that runs `operation` once all 32 lanes have reached it. It faults if any has exited.
Step& emit_warp_wide(Decoder& decoder, Opcode opcode, Handler operation, std::vector<RegisterIndex> operands,
                     const Access& access = {}, const AddressOperand& address = {});

/// Computes an address into a register, for instructions that have more than the one in Step::address.
RegisterIndex computed_address(Decoder& decoder, const Operand& given);

/// The rest of cp.async.bulk or cp.reduce.async.bulk, and of fence.proxy.
void decode_bulk(Decoder& decoder);
void decode_proxy_fence(Decoder& decoder);

/// Faults if no copy could use the map.
TensorMap read_tensor_map(Warp& warp, unsigned lane, u64 address);

/// The type of each element that an atomic or a reduction changes.
numeric::ElementType element_of(Decoder& decoder, const Type& type);

struct Reduction {
  AtomicOperation operation;
  numeric::ElementType type;
  bool flushes_subnormals = false;
};

/// Atomically combines each element of a payload with the one in memory.
void reduce_lanes(Warp& warp, const Access& access, const Reduction& reduction, const Addresses& addresses, Mask lanes,
                  const Payload& payload, const AsyncCopy* copy);

/// Ends a group of the lanes' copies by the engine, with the one of that number.
void commit_group(Warp& warp, Mask lanes, Engine engine, u32 last_copy);

/// Completes all but the `kept` latest of each lane's groups.
void wait_for_groups(Warp& warp, Mask lanes, Engine engine, u32 kept);

/// The rest of st.async or red.async.
void decode_remote_store(Decoder& decoder);

/// The lanes' addresses as the cluster knows them: an instruction for .shared::cta may leave out the block's rank.
Addresses barrier_addresses(Warp& warp, const Step& step, Mask lanes);

/// Counts `arrivals` for each of the lanes at their mbarriers, and `bytes` of a bulk copy as having arrived. A copy
/// `releases` what its thread did before, if blocks may have no other way to tell each other.
void complete_at_mbarrier(Warp& warp, Mask lanes, const Addresses& addresses, u32 arrivals, u32 bytes,
                          bool releases = false);

/// The handler for a function that the driver supplies, such as vprintf. Null if there is none of that name.
Handler find_system_call(std::string_view name);

/// Loads those parameters of a function that are declared as registers.
void emit_prologue(Decoder& decoder);
void emit_jump(Decoder& decoder, std::size_t statement);

}  // namespace cubin::emulator
