#pragma once

#include <initializer_list>

#include "emulator/builder.hpp"

namespace cubin::emulator {

using ptx::Operand;
using ptx::Type;

Type type_named(std::string_view name);

/// What an opcode's decode function works with: it takes the statement's modifiers and operands, and emits steps.
/// A modifier or an operand that is left over makes the statement unsupported, so that nothing is guessed at.
class Decoder {
 public:
  using Names = std::initializer_list<std::string_view>;

  Decoder(FunctionBuilder& function, const ptx::Statement& statement);

  /// Call when the decode function has returned.
  void finish() const;

  [[nodiscard]] FunctionBuilder& function() const { return function_; }
  [[nodiscard]] const ptx::Statement& statement() const { return statement_; }
  [[nodiscard]] std::string_view opcode() const { return statement_.opcode; }

  // Modifiers. Each is taken once; where there are several of a sort, the first is.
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

  /// A register, a constant, a special register, a symbol's address or a negated predicate.
  PlaneIndex source(const Operand& operand, const Type& type);
  PlaneIndex source(std::size_t index, const Type& type) { return source(operand(index), type); }
  PlaneIndex destination(const Operand& operand, const Type& type);
  PlaneIndex destination(std::size_t index, const Type& type) { return destination(operand(index), type); }
  std::uint64_t immediate(std::size_t index);

  /// Null if the operand is not a register.
  [[nodiscard]] const ptx::Variable* register_of(const Operand& operand) const;

  /// `space` is the instruction's. It changes to the variable's own if a generic access names one.
  AddressOperand address(std::size_t index, Space& space);

  /// Two planes that are free until the statement ends.
  PlaneIndex temporary();
  PlaneIndex constant(std::uint64_t bits) { return function_.program().constant(bits); }

  /// Adds a step under the statement's guard. The reference lasts until the next one.
  Step& emit(Handler run, std::vector<PlaneIndex> operands = {});
  Step& emit_access(Handler run, std::vector<PlaneIndex> operands, const Access& access, const AddressOperand& address);
  void emit_copy(PlaneIndex to, PlaneIndex from, unsigned size);

  /// Loads and conversions may write a register wider than their type. This fills the upper half of a 64-bit one.
  void emit_extension(const Operand& destination, const Type& type);

  [[noreturn]] void lacks() const;
  [[noreturn]] void malformed(std::string_view cause) const;

 private:
  PlaneIndex plane_of(const Operand& operand, const Type& type);
  PlaneIndex address_of(const Symbol& symbol, std::uint64_t offset);

  FunctionBuilder& function_;
  const ptx::Statement& statement_;
  std::vector<std::string_view> modifiers_;
  std::vector<bool> operand_is_used_;
  Step prototype_;
  PlaneIndex next_temporary_ = kFirstTemporary;
};

}  // namespace cubin::emulator
