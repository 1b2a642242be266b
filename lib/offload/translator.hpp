// Expressions to CUDA C++, in the terms of evaluation.cuh.
#pragma once

#include <exception>

#include "offload/words.hpp"
#include "plan/plan.hpp"

namespace cubin::offload {

/// Thrown for what a device would not compute bit for bit as the host does.
struct Untranslatable : std::exception {};

enum class Yield : std::uint8_t { element, truth };

/// The definition of a class `name`, which gives a word for each element of the expression's subject.
std::string translate(const expr::Expression& expression, Yield yield, const std::string& name, const plan::Plan& plan,
                      Words& words);

std::string code_of(numeric::ElementType type);
std::string poison_code(const plan::Plan& plan, std::size_t buffer);

}  // namespace cubin::offload
