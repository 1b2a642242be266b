// The emulator runs PTX on the CPU, and checks what a GPU does not. Load a Module, link a kernel, run_grid().
#pragma once

#include <list>
#include <optional>

#include "emulator/memory.hpp"
#include "ptx/body.hpp"

namespace cubin::emulator {

/// PTX text, with its variables allocated and initialised.
class Module {
 public:
  /// `may_be_linked` says that on a GPU nvlink may lay out the variables.
  Module(std::string text, Memory& memory, bool may_be_linked = false);

  [[nodiscard]] const ptx::Module& syntax() const { return syntax_; }
  [[nodiscard]] bool mentions(std::string_view text) const { return text_.find(text) != std::string::npos; }
  [[nodiscard]] bool may_be_linked() const { return may_be_linked_; }
  [[nodiscard]] Memory& memory() const { return memory_; }

  /// Null unless the module calls malloc.
  [[nodiscard]] Heap* heap() { return heap_ ? &*heap_ : nullptr; }

  /// Null if no variable of this name is declared outside the functions.
  [[nodiscard]] const ptx::Variable* find_variable(std::string_view name) const;

  /// The address of a global or constant variable, or of a function that has a body.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::string_view name) const;

  /// The address of a global or constant variable that is declared inside a function.
  [[nodiscard]] std::optional<std::uint64_t> address_of(const ptx::Function& function,
                                                        const ptx::Variable& variable) const;

  [[nodiscard]] const ptx::Function& function_at(std::uint64_t address) const;

  /// The addresses of the functions that a variable's initial value holds, as a table of virtual functions does.
  [[nodiscard]] const std::vector<std::uint64_t>& functions_in_variables() const { return functions_in_variables_; }

 private:
  /// Null if the variable is not one that the module holds.
  Memory::Allocation* allocate(const ptx::Variable& variable);
  void add_inner_declarations(const ptx::Function& function);
  void note_prototype(std::string_view name);

  /// `find` gives the address of a name in the initial values.
  template <typename Find>
  void initialize(const ptx::Variable& variable, Memory::Allocation& allocation, const Find& find);

  std::string text_;
  ptx::Module syntax_;
  Memory& memory_;
  bool may_be_linked_;
  std::list<Memory::Allocation> variables_;  // The latest first: freeing any other moves all that came after it.
  std::optional<Heap> heap_;
  std::map<std::string_view, const ptx::Variable*> declarations_;
  std::map<std::string_view, std::uint64_t> addresses_;
  std::map<std::tuple<const ptx::Function*, std::size_t, std::string>, std::uint64_t>
      inner_addresses_;  // By scope too.
  std::vector<std::uint64_t> functions_in_variables_;
};

}  // namespace cubin::emulator
