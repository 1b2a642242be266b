// Expressions to CUDA C++, in the terms of arithmetic.cuh and evaluation.cuh.
#pragma once

#include <exception>

#include "device_data/words.hpp"
#include "plan/plan.hpp"

namespace cubin::device_data {

/// Thrown for a constant beyond 64 bits, and for more code than is worth compiling.
struct Untranslatable : std::exception {};

/// An element's bits, whether it is true, or data::signs_of_assertion.
enum class Yield : std::uint8_t { element, flag, assertion };

struct SourceClass {
  std::string name;
  Yield yield = Yield::element;
  bool spreads_reductions = false;
};

/// The definition of a source of elements: from one expression, or from a list with one for each.
std::string translate(std::span<const expr::Expression> expressions, const SourceClass& wanted, const plan::Plan& plan,
                      Words& words);

std::string code_of(numeric::ElementType type);
std::string poison_code(const plan::Plan& plan, std::size_t buffer);

}  // namespace cubin::device_data
