// Branches, calls and returns, exit, trap and nanosleep, and the instructions that work on the stack.
#include <thread>

#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

void jump_each(Warp& warp, Mask lanes, const PerLane<u32>& targets) {
  for_each_group(lanes, targets, [&](Mask group, u32 target) { warp.jump(group, target); });
}

void branch(Warp& warp, const Step& step, Mask lanes) { warp.jump(lanes, step.targets[0]); }

void branch_by_index(Warp& warp, const Step& step, Mask lanes) {
  PerLane<u32> targets{};
  for_each_lane(lanes, [&](unsigned lane) {
    const u32 index = (*warp.operand(step, 0))[lane];
    if (index >= step.targets.size())
      warp.fault(lane, formatted("took branch {} of a table of {}", index, step.targets.size()));
    targets[lane] = step.targets[index];
  });
  jump_each(warp, lanes, targets);
}

void decode_branch(Decoder& decoder) {
  decoder.take("uni");
  decoder.operand(decoder.operand_count() - 1);
  const std::vector<std::size_t> targets = decoder.function().body().targets_of(decoder.statement());
  const bool has_table = decoder.take("idx");
  std::vector<RegisterIndex> index;
  if (has_table) index.push_back(decoder.source(0, type_of<u32>()));
  Step& step = decoder.emit(Opcode::branch, has_table ? branch_by_index : branch, index);
  step.sources = index;
  step.targets.assign(targets.begin(), targets.end());
}

u32 push(Warp& warp, unsigned lane, u64 size, u32 alignment) {
  const std::optional<u32> offset = warp.stacks.push(lane, size, alignment);
  if (!offset)
    warp.fault(lane, formatted("overflowed its stack, {} deep", counted(warp.stacks.calls(lane).size(), "call")));
  return *offset;
}

u32& frame_pointer(Warp& warp, unsigned lane) { return (*warp.registers(kFramePointer))[lane]; }

/// Copies arguments or results between two frames, which are given by their addresses.
void copy_slots(Warp& warp, unsigned lane, u32 to_frame, std::span<const Slot> to, u32 from_frame,
                std::span<const Slot> from) {
  Storage& stacks = warp.stacks.storage();
  const u64 origin = warp.stacks.bottom(lane) - kLocalBase;
  for (std::size_t index = 0; index < to.size(); ++index) {
    stacks.copy(origin + to_frame + to[index].offset, stacks, origin + from_frame + from[index].offset,
                std::min(to[index].size, from[index].size));
  }
}

/// `offset` is in the lane's stack.
void save_register(Warp& warp, unsigned lane, RegisterIndex reg, u32 offset) {
  Storage& stacks = warp.stacks.storage();
  offset += warp.stacks.bottom(lane);
  std::memcpy(stacks.values() + offset, &(*warp.registers(reg))[lane], 4);
  if (warp.unset() == nullptr) return;
  UnsetRegisters& unset = warp.unset()->registers();
  stacks.mark_written(offset, 4);
  if ((unset.lanes(reg) & bit_of(lane)) == 0) return;
  std::memcpy(stacks.unset() + offset, &unset.bits(reg)[lane], 4);
  stacks.set_source(offset, 4, unset.source(reg, lane));
}

void restore_register(Warp& warp, unsigned lane, RegisterIndex reg, u32 offset) {
  const Storage& stacks = warp.stacks.storage();
  offset += warp.stacks.bottom(lane);
  std::memcpy(&(*warp.registers(reg))[lane], stacks.values() + offset, 4);
  if (warp.unset() == nullptr) return;
  u32 bits = 0;
  std::memcpy(&bits, stacks.unset() + offset, 4);
  warp.unset()->registers().assign(reg, lane, bits, stacks.source_at(offset));
}

/// Pushes one lane's frame for a call. A recursive call first saves the registers that the callee will overwrite.
void enter(Warp& warp, unsigned lane, const CallSite& site, const Function& caller, const Function& callee) {
  const RegisterIndex caller_end = caller.first_register + caller.register_count;
  const u32 saved_registers = caller_end - std::min(caller_end, callee.first_register);
  const u32 caller_top = warp.stacks.top(lane);
  constexpr u32 kReturnAddressBytes = 16;  // So that even a function without a frame cannot recurse for ever.
  const u32 saved_at = push(warp, lane, u64{4} * saved_registers + kReturnAddressBytes, 4);
  const u32 frame = kLocalBase + push(warp, lane, callee.frame_size, callee.frame_alignment);
  for (u32 index = 0; index < saved_registers; ++index)
    save_register(warp, lane, callee.first_register + index, saved_at + 4 * index);
  const u32 caller_frame = std::exchange(frame_pointer(warp, lane), frame);
  copy_slots(warp, lane, frame, callee.parameters, caller_frame, site.arguments);
  warp.stacks.calls(lane).push_back(
      {&site, &callee, warp.current_step() + 1, caller_frame, caller_top, saved_at, saved_registers});
}

/// The operand is the callee's address, and the immediate is the call site.
void call(Warp& warp, const Step& step, Mask lanes) {
  const Program& program = warp.block().program();
  const CallSite& site = program.calls[step.immediate];
  const Function& caller = program.functions.at(site.caller);
  PerLane<u32> entries{};
  auto callee = program.functions.end();
  for_each_lane(lanes, [&](unsigned lane) {
    const auto address = get_lane<u64>(warp.operand(step, 0), lane);
    if (callee == program.functions.end() || callee->first != address) callee = program.functions.find(address);
    if (callee == program.functions.end() || address == program.kernel)
      warp.fault(lane, formatted("called address {:#x}, which is no function", address));
    const Function& function = callee->second;
    if (function.parameters.size() != site.arguments.size() || function.results.size() < site.results.size()) {
      warp.fault(lane, formatted("called {} through a pointer of another type", function.name));
    }
    enter(warp, lane, site, caller, function);
    entries[lane] = function.entry;
  });
  for_each_group(lanes, entries, [&](Mask group, u32 entry) {
    const Function& function = *warp.stacks.calls(first_lane(group)).back().callee;
    if (warp.unset() != nullptr)
      warp.unset()->registers().mark_never_written(function.first_register, function.register_count, group);
    warp.jump(group, entry);
  });
}

void return_to_caller(Warp& warp, const Step& /*step*/, Mask lanes) {
  PerLane<u32> targets{};
  for_each_lane(lanes, [&](unsigned lane) {
    const Stacks::Call ended = warp.stacks.calls(lane).back();
    warp.stacks.calls(lane).pop_back();
    const u32 frame = std::exchange(frame_pointer(warp, lane), ended.caller_frame);
    copy_slots(warp, lane, ended.caller_frame, ended.site->results, frame, ended.callee->results);
    for (u32 index = 0; index < ended.saved_registers; ++index)
      restore_register(warp, lane, ended.callee->first_register + index, ended.saved_at + 4 * index);
    warp.stacks.pop_to(lane, ended.caller_top);
    targets[lane] = ended.return_step;
  });
  jump_each(warp, lanes, targets);
}

/// The elements of a vector register, or else the operand alone.
std::span<const Operand> parts_of(const Operand& operand) {
  return operand.kind == Operand::Kind::vector && !operand.items.empty() ? operand.items : std::span(&operand, 1);
}

Slot part_of(const Slot& whole, std::size_t index, std::size_t count) {
  const auto size = static_cast<u32>(whole.size / count);
  return {whole.offset + static_cast<u32>(index) * size, size};
}

/// The type of each part of a register or a constant. Empty for a `.param` variable. A constant has the type of the
/// parameter, `formal`, if the callee is known.
std::optional<Type> type_passed(Decoder& decoder, const Operand& operand, const ptx::Variable* formal = nullptr) {
  if (const ptx::Variable* const variable = decoder.find_register(parts_of(operand).front())) return variable->type;
  if (operand.kind != Operand::Kind::constant) return std::nullopt;
  if (formal != nullptr && formal->is_scalar) return formal->type;
  if (operand.constant.kind == ptx::Constant::Kind::f64) decoder.lacks();  // It may stand for an f32.
  return operand.constant.is_integer() ? type_of<u64>() : type_of<float>();
}

/// The slot of a `.param` variable; or else a new one, through which a register or a constant is passed.
Slot slot_for(Decoder& decoder, const Operand& operand, const std::optional<Type>& type) {
  FunctionBuilder& function = decoder.function();
  if (type) return function.allocate_slot(type->size * parts_of(operand).size(), type->size);
  const std::optional<Symbol> symbol = function.find_symbol(decoder.statement().scope, operand.name);
  if (!symbol || symbol->space != Space::local) decoder.lacks();
  return {static_cast<u32>(symbol->address), static_cast<u32>(symbol->size)};
}

void emit_transfer(Decoder& decoder, Opcode load_or_store, const Operand& operand, const Type& type, const Slot& slot) {
  const std::span<const Operand> parts = parts_of(operand);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const RegisterIndex reg =
        load_or_store == Opcode::load ? decoder.destination(parts[index], type) : decoder.source(parts[index], type);
    emit_slot_access(decoder, load_or_store, reg, part_of(slot, index, parts.size()));
  }
}

/// Null if the callee is not one that the module declares.
const ptx::Variable* find_formal(const Module& module, const Operand& callee, std::size_t index) {
  for (const ptx::Function& function : module.syntax().functions) {
    if (function.name == callee.name && index < function.parameters.size()) return &function.parameters[index];
  }
  return nullptr;
}

/// `call (results), callee, (arguments), prototype`. Only the callee is required.
void decode_call(Decoder& decoder) {
  decoder.take("uni");
  std::size_t next = 0;
  const auto take_list = [&] {
    const bool is_list = next < decoder.operand_count() && decoder.operand(next).kind == Operand::Kind::list;
    return is_list ? std::span(decoder.operand(next++).items) : std::span<const Operand>();
  };
  const std::span<const Operand> results = take_list();
  const Operand& callee = decoder.operand(next++);
  const std::span<const Operand> arguments = take_list();
  if (next < decoder.operand_count()) decoder.operand(next);

  FunctionBuilder& function = decoder.function();
  CallSite site{function.address()};
  for (const Operand& result : results) site.results.push_back(slot_for(decoder, result, type_passed(decoder, result)));
  for (const Operand& argument : arguments) {
    const bool is_constant = argument.kind == Operand::Kind::constant;
    const std::optional<Type> type =
        type_passed(decoder, argument,
                    is_constant ? find_formal(function.program().module(), callee, site.arguments.size()) : nullptr);
    site.arguments.push_back(slot_for(decoder, argument, type));
    if (type) emit_transfer(decoder, Opcode::store, argument, *type, site.arguments.back());
  }
  std::vector<CallSite>& sites = function.program().program().calls;
  const bool is_indirect = decoder.find_register(callee) != nullptr;
  function.calls_indirectly |= is_indirect;
  if (is_indirect || function.program().module().address_of(callee.name)) {
    decoder.emit(Opcode::call, call, {decoder.source(callee, type_of<u64>())}).immediate =
        static_cast<u32>(sites.size());
  } else if (const Handler system_call = find_system_call(callee.name)) {
    decoder.emit(Opcode::call, system_call).immediate = static_cast<u32>(sites.size());
  } else {
    unsupported("the CPU device lacks the function {}, which the module does not define", callee.name);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const std::optional<Type> type = type_passed(decoder, results[index]))
      emit_transfer(decoder, Opcode::load, results[index], *type, site.results[index]);
  }
  sites.push_back(std::move(site));
}

/// Loads or stores those of a function's parameters or results that are declared as registers.
void transfer_registers(Decoder& decoder, Opcode load_or_store, const std::vector<Operand>& formals,
                        const std::vector<Slot>& slots) {
  FunctionBuilder& function = decoder.function();
  for (std::size_t index = 0; index < formals.size(); ++index) {
    const std::span<const Operand> parts = parts_of(formals[index]);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      // From scope 0, since the statement's own scope may hide the name.
      const ptx::Variable* const declared = function.body().find_variable(0, parts[part].name);
      if (declared == nullptr || declared->space != ptx::Space::reg) continue;
      emit_slot_access(decoder, load_or_store, function.register_of(*declared, declared->name),
                       part_of(slots[index], part, parts.size()));
    }
  }
}

void decode_return_or_exit(Decoder& decoder) {
  decoder.take("uni");
  const FunctionBuilder& function = decoder.function();
  if (decoder.opcode() == "exit" || function.syntax().is_kernel) {
    decoder.emit(Opcode::leave, [](Warp& warp, const Step&, Mask lanes) { warp.exit(lanes); });
    return;
  }
  transfer_registers(decoder, Opcode::store, function.body().results, function.function.results);
  decoder.emit(Opcode::leave, return_to_caller);
}

/// A trap is often how a wait for an mbarrier gives up.
void trap(Warp& warp, const Step& /*step*/, Mask lanes) {
  Block& block = warp.block();
  throw Error(ErrorKind::fault, warp.describe(first_lane(lanes), "trapped") + block.describe_stuck_mbarriers());
}

void decode_trap(Decoder& decoder) { decoder.emit(Opcode::trap, trap); }

/// The timers never run ahead of real time, so a kernel that would time out on a GPU does so here.
void sleep(Warp& warp, const Step& step, Mask lanes) {
  constexpr u32 kLongestSleep = 1'000'000;
  warp.slept += std::min((*warp.operand(step, 0))[first_lane(lanes)], kLongestSleep);
  warp.note_pause();
  std::this_thread::sleep_until(warp.block().launch().start + std::chrono::nanoseconds(warp.slept) -
                                std::chrono::milliseconds(1));
}

void decode_sleep(Decoder& decoder) { decoder.emit(Opcode::sleep, sleep, {decoder.source(0, decoder.take_type())}); }

/// The operands are the result and the size, and the immediate is the alignment.
void allocate_on_stack(Warp& warp, const Step& step, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    set_lane(warp.operand(step, 0), lane,
             kLocalBase + push(warp, lane, get_lane<u64>(warp.operand(step, 1), lane), step.immediate));
  });
}

void restore_stack(Warp& warp, const Step& step, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const auto address = get_lane<u64>(warp.operand(step, 0), lane);
    const std::vector<Stacks::Call>& calls = warp.stacks.calls(lane);
    const Program& program = warp.block().program();
    const u32 frame_size = calls.empty() ? program.kernel_function().frame_size : calls.back().callee->frame_size;
    if (address < frame_pointer(warp, lane) + frame_size || address > kLocalBase + warp.stacks.top(lane))
      warp.fault(lane, "restored a stack that it never saved");
    warp.stacks.pop_to(lane, static_cast<u32>(address - kLocalBase));
  });
}

/// alloca, stacksave and stackrestore.
void decode_stack(Decoder& decoder) {
  decoder.require_one_of({"u64"});
  if (decoder.opcode() == "stackrestore") {
    decoder.emit(Opcode::stack, restore_stack, {decoder.source(0, type_of<u64>())});
    return;
  }
  const bool allocates = decoder.opcode() == "alloca";
  const u64 alignment = decoder.operand_count() > 2 ? std::max<u64>(decoder.immediate(2), 8) : 8;
  const RegisterIndex size = allocates ? decoder.source(1, type_of<u64>()) : decoder.constant(0);
  const RegisterIndex result = decoder.destination(0, type_of<u64>());
  decoder.emit(Opcode::stack, allocate_on_stack, {result, size}).writes(result, 8).immediate =
      static_cast<u32>(std::min<u64>(alignment, 1 << 23));
}

}  // namespace

void emit_prologue(Decoder& decoder) {
  const FunctionBuilder& function = decoder.function();
  if (!function.syntax().is_kernel)
    transfer_registers(decoder, Opcode::load, function.body().parameters, function.function.parameters);
}

void emit_jump(Decoder& decoder, std::size_t statement) {
  decoder.emit(Opcode::branch, branch).targets = {static_cast<u32>(statement)};
}

Instructions control_instructions() {
  return {{"bra brx", decode_branch},  {"call", decode_call},       {"ret exit", decode_return_or_exit},
          {"trap brkpt", decode_trap}, {"nanosleep", decode_sleep}, {"alloca stacksave stackrestore", decode_stack}};
}

}  // namespace cubin::emulator
