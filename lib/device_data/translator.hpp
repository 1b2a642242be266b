// Translates expressions to CUDA C++ that calls expr/operators.hpp and evaluation.cuh.
#pragma once

#include <exception>

#include "device_data/constant_table.hpp"
#include "device_data/program.hpp"

namespace cubin::device_data {

/// Thrown for a constant beyond 64 bits, and for more code than is worth compiling.
struct Untranslatable : std::exception {};

/// What a translated expression returns: an element's bits, 1 or 0 for its truth, or the flags of an assertion.
enum class Returns : std::uint8_t { element, flag, assertion };

/// What an expression may read: the plan's buffers, and then its own tables.
struct Arrays {
  const plan::Plan& plan;
  std::span<const TableKernel> tables{};

  [[nodiscard]] bool is_table(std::size_t array) const { return array >= plan.buffers.size(); }
  [[nodiscard]] const numeric::Layout& layout(std::size_t array) const {
    return is_table(array) ? tables[array - plan.buffers.size()].layout : plan.buffers[array].layout;
  }
  /// The slot of the constant table that has the address of its initial contents.
  [[nodiscard]] std::size_t initial_slot(std::size_t array) const {
    return is_table(array) ? tables[array - plan.buffers.size()].address_slot : ConstantTable::initial(array);
  }
};

/// The class to generate.
struct SourceClass {
  std::string name;
  Returns returns = Returns::element;
  bool spreads_reductions = false;  ///< All threads share each outermost reduction; see evaluation.cuh.
};

/// Defines a class whose `at(index)` computes an element, from one expression or from a list with one for each element.
std::string translate(std::span<const expr::Expression> expressions, const SourceClass& wanted, const Arrays& arrays,
                      ConstantTable& constants);

// Source code for an element type, and for a buffer's Poison.
std::string code_of(numeric::ElementType type);
std::string poison_code(const plan::Plan& plan, std::size_t buffer);

}  // namespace cubin::device_data
