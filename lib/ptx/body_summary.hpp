// Quick facts about a function's body, found without parsing its instructions.
#pragma once

#include "ptx/syntax.hpp"

namespace cubin::ptx {

std::vector<Variable> shared_variables_in(const Excerpt& body);

/// The opcodes, with their modifiers, that begin with `start`.
std::vector<std::string_view> opcodes_in(const Excerpt& body, std::string_view start);

/// The words that may name a variable or a function, sorted.
std::vector<std::string_view> names_in(const Excerpt& body);

}  // namespace cubin::ptx
