// What can be told of a function's body without reading its instructions.
#pragma once

#include "ptx/syntax.hpp"

namespace cubin::ptx {

std::vector<Variable> shared_variables_in(const Excerpt& body);

/// The words that may name a variable or a function, sorted.
std::vector<std::string_view> names_in(const Excerpt& body);

}  // namespace cubin::ptx
