// The state of linking: the registers, addresses and frame slots given out so far, to a program and to each function.
#pragma once

#include <set>

#include "emulator/module.hpp"
#include "emulator/program.hpp"
#include "emulator/shared_layout.hpp"

namespace cubin::emulator {

/// A variable in memory, or a function.
struct Symbol {
  Space space = Space::generic;
  std::uint64_t address = 0;  ///< In its space; for a local one, from the frame pointer.
  std::uint64_t size = 0;
};

class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Module& module) : module_(module), has_wgmma_(module.mentions("wgmma.mma_async")) {}

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] Program& program() { return program_; }

  /// Two registers that hold the value.
  RegisterIndex constant(std::uint64_t bits);

  /// Two registers that hold the address of this place in the running block's shared memory.
  RegisterIndex shared_address(std::uint64_t offset);

  /// Call before any shared variable has an address.
  void set_shared_layout(SharedLayout layout);

  /// Gives the variable an address in shared memory, unless it has one.
  Symbol shared(const ptx::Variable& variable);
  void reserve_system_shared();

  [[nodiscard]] std::optional<Symbol> find_module_symbol(std::string_view name);

 private:
  RegisterIndex add_constant(std::uint64_t bits);
  std::uint64_t place_for_wgmma(const ptx::Variable& variable);
  std::uint64_t place_apart(const ptx::Variable& variable);

  const Module& module_;
  bool has_wgmma_;
  Program program_;
  std::unordered_map<std::uint64_t, RegisterIndex> constants_;
  std::unordered_map<std::uint64_t, RegisterIndex> shared_addresses_;
  std::map<const ptx::Variable*, Symbol> shared_;
  SharedLayout shared_layout_;
  std::uint64_t shared_end_ = 0;
  std::uint64_t described_start_ = kDescribedSharedEnd;
};

class FunctionBuilder {
 public:
  /// Marks a register as one of the function's own, whose place is known only once all functions are decoded.
  static constexpr RegisterIndex kOwnRegister = RegisterIndex{1} << 31;

  FunctionBuilder(ProgramBuilder& program, std::uint64_t address);

  [[nodiscard]] ProgramBuilder& program() const { return program_; }
  [[nodiscard]] const ptx::Function& syntax() const { return syntax_; }
  [[nodiscard]] const ptx::Body& body() const { return body_; }
  [[nodiscard]] std::uint64_t address() const { return address_; }

  RegisterIndex register_of(const ptx::Variable& declaration, std::string_view name);
  [[nodiscard]] std::optional<Symbol> find_symbol(std::size_t scope, std::string_view name);

  /// In the function, or else in the module. Null if there is no such variable.
  [[nodiscard]] const ptx::Variable* find_variable(std::size_t scope, std::string_view name) const;

  /// Whether more than one operand in the function has this name.
  [[nodiscard]] bool is_used_elsewhere(std::string_view name) const;

  Slot allocate_slot(std::uint64_t size, std::uint64_t alignment);

  Function function;
  std::vector<Step> steps;          ///< Until they are linked, their targets are statements.
  std::set<std::uint64_t> callees;  ///< The functions that it calls or takes the address of.
  bool calls_indirectly = false;

 private:
  Slot slot_of(const ptx::Variable& variable);

  ProgramBuilder& program_;
  std::uint64_t address_;
  const ptx::Function& syntax_;
  ptx::Body body_;
  std::unordered_map<std::string_view, unsigned> mentions_;
  std::map<std::pair<const ptx::Variable*, std::string_view>, RegisterIndex> registers_;
  std::map<std::pair<std::size_t, std::string_view>, Symbol> symbols_;  // By scope and name.
};

}  // namespace cubin::emulator
