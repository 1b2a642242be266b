#pragma once

#include <initializer_list>

#include "emulator/builder.hpp"

namespace cubin::emulator {

using ptx::Operand;
using ptx::Type;

Type type_named(std::string_view name);

/// Decodes one statement. An instruction's decode function takes modifiers and operands from it, and emits steps.
/// A modifier or an operand that is not taken makes the statement unsupported, so none is silently ignored.
class Decoder {
 public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(FunctionBuilder& function, const ptx::Statement& statement);

  /// Takes all the modifiers and operands that are left, for an instruction that changes no result.
  void ignore_rest();

  /// Call when the decode function has returned.
  void finish() const;

  [[nodiscard]] FunctionBuilder& function() const { return function_; }
  [[nodiscard]] const ptx::Statement& statement() const { return statement_; }
  [[nodiscard]] std::string_view opcode() const { return statement_.opcode; }

  // Modifiers. Taking one removes it. If several match, the first is taken.
  [[nodiscard]] bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  std::optional<unsigned> take_one_of(Names modifiers);  ///< Its position among the names.
  unsigned require_one_of(Names modifiers);
  std::optional<std::string_view> take_starting_with(std::string_view prefix);
  Type take_type();
  [[nodiscard]] Type peek_type() const;  ///< The last one, which is left in place.

  // Operands.
  [[nodiscard]] std::size_t operand_count() const { return statement_.operands.size(); }
  const Operand& operand(std::size_t index);

  /// A vector's or a pair's items, or else the operand alone.
  std::span<const Operand> items(std::size_t index);
  std::span<const Operand> items(std::size_t index, std::size_t count);

  /// A register, a constant, a special register, the address of a symbol or of an array's element, or a negated
  /// predicate.
  RegisterIndex source(const Operand& operand, const Type& type);
  RegisterIndex source(std::size_t index, const Type& type) { return source(operand(index), type); }
  RegisterIndex destination(const Operand& operand, const Type& type);
  RegisterIndex destination(std::size_t index, const Type& type) { return destination(operand(index), type); }
  std::uint64_t immediate(std::size_t index);

  /// Null if the operand is not a register.
  [[nodiscard]] const ptx::Variable* find_register(const Operand& operand) const;

  /// `space` is the instruction's. It changes to the variable's own if a generic access names one.
  AddressOperand address(const Operand& given, Space& space);
  AddressOperand address(std::size_t index, Space& space) { return address(operand(index), space); }

  /// Two registers that are free until the statement ends.
  RegisterIndex temporary();
  RegisterIndex constant(std::uint64_t bits) { return function_.program().constant(bits); }

  /// Adds a step under the statement's guard. The reference is valid until the next step is added.
  Step& emit(Opcode opcode, Handler run, std::vector<RegisterIndex> operands = {}, const Access& access = {},
             const AddressOperand& address = {});
  Step& emit(const Computation& computation, std::vector<RegisterIndex> operands);
  void emit_copy(RegisterIndex to, RegisterIndex from, unsigned size);

  /// For the steps that are added from now on.
  void set_spread(Spread spread) { prototype_.spread = spread; }

  /// Loads and conversions may write a register wider than their type. This fills the upper half of a 64-bit one.
  void emit_extension(const Operand& destination, const Type& type);

  /// Throws that the CPU device does not support this statement.
  [[noreturn]] void lacks() const;
  [[noreturn]] void malformed(std::string_view cause) const;

 private:
  RegisterIndex register_of(const Operand& operand, const Type& type);
  Symbol symbol_of(const Operand& operand);
  RegisterIndex address_of(const Symbol& symbol, std::uint64_t offset);
  RegisterIndex address_of_element(const Operand& element);

  FunctionBuilder& function_;
  const ptx::Statement& statement_;
  std::vector<std::string_view> modifiers_;
  std::vector<bool> operand_is_used_;
  Step prototype_;
  RegisterIndex next_temporary_ = kFirstTemporary;
};

}  // namespace cubin::emulator
