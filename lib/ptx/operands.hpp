// The operands of an instruction.
#pragma once

#include "ptx/body.hpp"

namespace cubin::ptx {

/// Takes the operands and the semicolon. Parentheses make a list in a call, and group a constant elsewhere.
std::vector<Operand> parse_operands(Lexer& lexer, Body& body, std::size_t scope, bool in_call);

/// The operand that a name stands for in a scope. It declares the elements of a vector register as they are first used.
Operand operand_named(std::string_view name, Body& body, std::size_t scope);

}  // namespace cubin::ptx
