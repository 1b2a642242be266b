#pragma once

#include "diagnostic/location.hpp"
#include "expr/syntax.hpp"

namespace cubin::expr {

/// `start` is the position of the text's first character.
Syntax parse_syntax(std::string_view text, const Location& start);

}  // namespace cubin::expr
