// The state of linking: what has been given a place so far, in the whole program and in the function at hand.
#pragma once

#include <set>

#include "emulator/module.hpp"
#include "emulator/program.hpp"

namespace cubin::emulator {

/// What a name that is not a register stands for.
struct Symbol {
  Space space = Space::generic;
  std::uint64_t address = 0;  ///< In its space; for a local one, from the frame pointer.
  std::uint64_t size = 0;
};

class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Module& module) : module_(module) {}

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] Program& program() { return program_; }

  /// Two planes that hold the value.
  PlaneIndex constant(std::uint64_t bits);

  /// Gives the variable its place in shared memory, the first time.
  Symbol shared(const ptx::Variable& variable);
  void reserve_system_shared();

  [[nodiscard]] std::optional<Symbol> find_module_symbol(std::string_view name);

 private:
  const Module& module_;
  Program program_;
  std::unordered_map<std::uint64_t, PlaneIndex> constants_;
  std::map<const char*, Symbol> shared_;  // By where the name is declared in the text.
  std::uint64_t shared_end_ = 0;
};

class FunctionBuilder {
 public:
  /// Marks a plane as one of the function's own, whose place is known only once all functions are decoded.
  static constexpr PlaneIndex kOwnPlane = PlaneIndex{1} << 31;

  FunctionBuilder(ProgramBuilder& program, std::uint64_t address);

  [[nodiscard]] ProgramBuilder& program() const { return program_; }
  [[nodiscard]] const ptx::Function& syntax() const { return syntax_; }
  [[nodiscard]] const ptx::Body& body() const { return body_; }
  [[nodiscard]] std::uint64_t address() const { return address_; }

  PlaneIndex plane_of(const ptx::Variable& declaration, std::string_view name);
  [[nodiscard]] std::optional<Symbol> find_symbol(std::size_t scope, std::string_view name);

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
  std::map<std::pair<const ptx::Variable*, std::string_view>, PlaneIndex> planes_;
  std::map<const char*, Symbol> symbols_;  // By where the name is declared in the text.
};

}  // namespace cubin::emulator
