// Quick facts about a function's body, found without parsing its instructions.
#pragma once

#include <unordered_set>

#include "ptx/syntax.hpp"

namespace cubin::ptx {

/// False if the body has no declaration with a directive such as ".global".
bool may_declare(const Excerpt& body, std::string_view directive);

/// A family counts as one array.
std::vector<Variable> shared_variables_in(const Excerpt& body);

/// The opcodes, with their modifiers, that begin with `start`.
std::vector<std::string_view> opcodes_in(const Excerpt& body, std::string_view start);

/// The words that may name a variable or a function, sorted.
std::vector<std::string_view> names_in(const Excerpt& body);

/// The opcodes, registers and names in a kernel and in every function that it may call. Empty if there is no such
/// kernel.
std::unordered_set<std::string_view> words_reachable(const Module& module, std::string_view kernel);

}  // namespace cubin::ptx
