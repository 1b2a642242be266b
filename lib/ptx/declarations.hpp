// The grammar that modules and function bodies share.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cubin::ptx {

/// The state space that a directive such as ".shared" names.
std::optional<Space> space_named(std::string_view directive);

/// A declaration of one or more variables, from its state space to its semicolon.
void parse_variables(Lexer& lexer, std::vector<Variable>& variables, bool is_extern);

Variable parse_parameter(Lexer& lexer);

Excerpt excerpt_between(const Token& first, const Token& last);
std::uint64_t expect_at_most(Lexer& lexer, std::uint64_t limit);
void skip_group(Lexer& lexer, std::string_view open, std::string_view close);
void skip_statement(Lexer& lexer);

}  // namespace cubin::ptx
