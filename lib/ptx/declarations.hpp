// The grammar that modules and function bodies share.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/syntax.hpp"

namespace cubin::ptx {

/// Whether a declaration of variables may start with this directive.
bool starts_variables(std::string_view directive);

/// A declaration of one or more variables, up to its semicolon.
std::vector<Variable> parse_variables(Lexer& lexer, bool is_extern);

/// The variables that a family stands for, or else the variable itself.
std::vector<Variable> members_of(const Variable& variable, Names& names);

/// Takes `.extern`, `.visible` and the like, and returns whether `.extern` was among them.
bool parse_linkage(Lexer& lexer);

Variable parse_parameter(Lexer& lexer);

Excerpt excerpt_between(const Token& first, const Token& last);
std::uint64_t expect_at_most(Lexer& lexer, std::uint64_t limit);
void skip_group(Lexer& lexer, std::string_view open, std::string_view close);
void skip_statement(Lexer& lexer);

}  // namespace cubin::ptx
