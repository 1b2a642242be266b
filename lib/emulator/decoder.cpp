#include "emulator/decoder.hpp"

#include <algorithm>

#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {

Type type_named(std::string_view name) { return ptx::find_type(name).value(); }

Decoder::Decoder(FunctionBuilder& function, const ptx::Statement& statement)
    : function_(function),
      statement_(statement),
      modifiers_(statement.modifiers),
      operand_is_used_(statement.operands.size()) {
  std::vector<Origin>& origins = function.program().program().origins;
  prototype_.origin = static_cast<std::uint32_t>(origins.size());
  origins.push_back({statement.text, statement.line, statement.source, statement.inlined_at});
  if (!statement.guard) return;
  prototype_.guard = register_of(*statement.guard, type_named("pred"));
  prototype_.guard_inversion = statement.guard->is_negated ? kAllLanes : 0;
  // An instruction may write its own guard, and must then still finish in the same lanes.
  const auto is_guard = [&](const Operand& operand) { return operand.name == statement.guard->name; };
  if (operand_count() == 0) return;
  const Operand& result = statement.operands.front();
  if (!is_guard(result) && std::none_of(result.items.begin(), result.items.end(), is_guard)) return;
  const RegisterIndex original = std::exchange(prototype_.guard, kNoGuard);
  const RegisterIndex copy = temporary();
  emit_copy(copy, original, 4);
  prototype_.guard = copy;
}

void Decoder::ignore_rest() {
  modifiers_.clear();
  operand_is_used_.assign(operand_count(), true);
}

void Decoder::finish() const {
  if (!modifiers_.empty() ||
      std::find(operand_is_used_.begin(), operand_is_used_.end(), false) != operand_is_used_.end())
    lacks();
}

bool Decoder::has(std::string_view modifier) const {
  return std::find(modifiers_.begin(), modifiers_.end(), modifier) != modifiers_.end();
}

bool Decoder::take(std::string_view modifier) { return take_one_of({modifier}).has_value(); }

std::optional<unsigned> Decoder::take_one_of(Names modifiers) {
  const auto found = std::find_first_of(modifiers_.begin(), modifiers_.end(), modifiers.begin(), modifiers.end());
  if (found == modifiers_.end()) return std::nullopt;
  const auto position =
      static_cast<unsigned>(std::find(modifiers.begin(), modifiers.end(), *found) - modifiers.begin());
  modifiers_.erase(found);
  return position;
}

unsigned Decoder::require_one_of(Names modifiers) {
  const std::optional<unsigned> position = take_one_of(modifiers);
  if (!position) lacks();
  return *position;
}

std::optional<std::string_view> Decoder::take_starting_with(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) && take(modifier)) return modifier;
  }
  return std::nullopt;
}

Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ptx::find_type(modifier); type && take(modifier)) return *type;
  }
  lacks();
}

Type Decoder::peek_type() const {
  for (auto modifier = modifiers_.rbegin(); modifier != modifiers_.rend(); ++modifier) {
    if (const std::optional<Type> type = ptx::find_type(*modifier)) return *type;
  }
  lacks();
}

const Operand& Decoder::operand(std::size_t index) {
  if (index >= operand_count()) malformed("it has too few operands");
  operand_is_used_[index] = true;
  return statement_.operands[index];
}

std::span<const Operand> Decoder::items(std::size_t index) {
  const Operand& whole = operand(index);
  if (whole.kind != Operand::Kind::vector && whole.kind != Operand::Kind::pair) return {&whole, 1};
  if (whole.items.empty()) malformed("a vector is empty");
  return whole.items;
}

std::span<const Operand> Decoder::items(std::size_t index, std::size_t count) {
  const std::span<const Operand> found = items(index);
  if (found.size() != count) malformed(formatted("operand {} should have {}", index + 1, counted(count, "element")));
  return found;
}

const ptx::Variable* Decoder::find_register(const Operand& operand) const {
  const ptx::Variable* const variable = function_.body().find_variable(statement_.scope, operand.name);
  return variable != nullptr && variable->space == ptx::Space::reg ? variable : nullptr;
}

RegisterIndex Decoder::register_of(const Operand& operand, const Type& type) {
  const ptx::Variable* const declaration = find_register(operand);
  if (declaration == nullptr && operand.name.find('.') != std::string_view::npos) lacks();  // Part of a register.
  if (declaration == nullptr) malformed(formatted("`{}` is not a register", operand.name));
  const bool is_predicate = declaration->type.kind == Type::Kind::predicate;
  if (declaration->size() < type.size || is_predicate != (type.kind == Type::Kind::predicate)) {
    malformed(formatted("{} is .{}, which does not fit", operand.name, declaration->type.name));
  }
  return function_.register_of(*declaration, operand.name);
}

RegisterIndex Decoder::source(const Operand& operand, const Type& type) {
  if (operand.kind == Operand::Kind::constant && type.size <= 8) return constant(operand.constant.bits_as(type));
  if (operand.kind == Operand::Kind::vector && operand.items.size() == 1) return source(operand.items.front(), type);
  if (operand.kind == Operand::Kind::element && type.size <= 8) return address_of_element(operand);
  if (operand.kind != Operand::Kind::name) lacks();
  if (find_register(operand) == nullptr) {
    if (type.size > 8) lacks();
    if (const auto symbol = function_.find_symbol(statement_.scope, operand.name))
      return address_of(*symbol, operand.constant.bits);
    return read_special_register(*this, operand.name);
  }
  const RegisterIndex reg = register_of(operand, type);
  if (operand.is_negated) return compute(*this, {reg}, [](u32 predicate) { return ~predicate; });
  if (operand.constant.bits == 0) return reg;
  if (type.size == 8) return compute(*this, {reg, constant(operand.constant.bits)}, [](u64 a, u64 b) { return a + b; });
  return compute(*this, {reg, constant(operand.constant.bits)}, [](u32 a, u32 b) { return a + b; });
}

Symbol Decoder::symbol_of(const Operand& operand) {
  const std::optional<Symbol> symbol = function_.find_symbol(statement_.scope, operand.name);
  if (!symbol) malformed(formatted("`{}` is not defined", operand.name));
  return *symbol;
}

RegisterIndex Decoder::address_of(const Symbol& symbol, std::uint64_t offset) {
  if (symbol.space == Space::shared) return function_.program().shared_address(symbol.address + offset);
  const RegisterIndex fixed = constant(symbol.address + offset);
  if (symbol.space != Space::local) return fixed;
  return compute(*this, {kFramePointer, fixed}, [](u32 frame, u64 within) { return frame + within; });
}

/// ptxas scales the index by the size of a scalar, even in an array of vectors.
RegisterIndex Decoder::address_of_element(const Operand& element) {
  const ptx::Variable* const array = function_.find_variable(statement_.scope, element.name);
  if (array == nullptr) malformed(formatted("`{}` is not an array", element.name));
  const RegisterIndex start = address_of(symbol_of(element), element.constant.bits * array->type.size);
  if (element.items.empty()) return start;
  const ptx::Variable* const index = find_register(element.items.front());
  if (index == nullptr || index->type.size < 4) lacks();
  const std::vector<RegisterIndex> operands{start, register_of(element.items.front(), index->type),
                                            constant(array->type.size)};
  if (index->type.size == 8)
    return compute(*this, operands, scalar([](u64 base, u64 at, u32 size) { return base + at * size; }));
  return compute(*this, operands,
                 scalar([](u64 base, s32 at, u32 size) { return base + static_cast<u64>(at) * size; }));
}

RegisterIndex Decoder::destination(const Operand& operand, const Type& type) {
  if (operand.kind == Operand::Kind::vector && operand.items.size() == 1)
    return destination(operand.items.front(), type);
  if (operand.kind != Operand::Kind::name) lacks();
  if (operand.name != "_") return register_of(operand, type);
  const RegisterIndex sink = temporary();
  if (type.size > 8) temporary();
  return sink;
}

std::uint64_t Decoder::immediate(std::size_t index) {
  if (operand(index).kind != Operand::Kind::constant) malformed(formatted("operand {} must be a constant", index + 1));
  return operand(index).constant.bits;
}

AddressOperand Decoder::address(const Operand& given, Space& space) {
  if (given.kind == Operand::Kind::element) {
    if (space == Space::generic) space = symbol_of(given).space;
    return {address_of_element(given), true, 0};
  }
  if (given.kind != Operand::Kind::address || !given.items.empty()) lacks();
  const std::uint64_t offset = given.constant.bits;
  if (given.name.empty()) return {constant(0), true, offset};
  if (const ptx::Variable* const base = find_register(given))
    return {register_of(given, base->type), base->type.size == 8, offset};

  const Symbol symbol = symbol_of(given);
  if (space == Space::generic) space = symbol.space;
  if (symbol.space == Space::local) return {kFramePointer, false, symbol.address + offset};
  if (symbol.space == Space::shared) return {address_of(symbol, 0), true, offset};
  return {constant(0), true, symbol.address + offset};
}

RegisterIndex Decoder::temporary() {
  if (next_temporary_ + 2 > kFirstConstant) lacks();
  return std::exchange(next_temporary_, next_temporary_ + 2);
}

Step& Decoder::emit(Opcode opcode, Handler run, std::vector<RegisterIndex> operands, const Access& access,
                    const AddressOperand& address) {
  Step& step = function_.steps.emplace_back(prototype_);
  step.opcode = opcode;
  step.run = run;
  step.operands = std::move(operands);
  step.access = access;
  step.address = address;
  return step;
}

Step& Decoder::emit(const Computation& computation, std::vector<RegisterIndex> operands) {
  Step& step = emit(Opcode::compute, computation.run, std::move(operands));
  const auto bytes_of = [&](std::size_t index) { return (computation.wide_operands >> index & 1) != 0 ? 8U : 4U; };
  step.writes(step.operands.front(), bytes_of(0));
  for (std::size_t index = 1; index < step.operands.size(); ++index) step.reads(step.operands[index], bytes_of(index));
  return step;
}

void Decoder::emit_copy(RegisterIndex to, RegisterIndex from, unsigned size) {
  for (unsigned word = 0; 4 * word < size; ++word)
    emit(lanewise([](u32 value) { return value; }), {to + word, from + word}).opcode = Opcode::copy;
}

void Decoder::emit_extension(const Operand& destination, const Type& type) {
  const ptx::Variable* const declaration = find_register(destination);
  if (declaration == nullptr || declaration->type.size != 8 || type.size == 8) return;
  const RegisterIndex low = register_of(destination, type);
  if (type.kind != Type::Kind::signed_integer) return emit_copy(low + 1, constant(0), 4);
  emit(lanewise([](std::int32_t value) { return value >> 31; }), {low + 1, low}).spread = Spread::none;
}

void Decoder::lacks() const { unsupported("the CPU device lacks the instruction {}", statement_.text); }

void Decoder::malformed(std::string_view cause) const { refuse("{} is malformed: {}", statement_.text, cause); }

}  // namespace cubin::emulator
