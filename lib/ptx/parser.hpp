#pragma once

#include "ptx/syntax.hpp"

namespace cubin::ptx {

/// Whether the text starts as PTX must: with `.version`, after any comments.
bool looks_like_ptx(std::string_view text);

/// The length of the module at the start of `text`, which may be followed by other data. 0 if it declares nothing.
std::size_t length_of_module(std::string_view text);

/// Parses only the declarations, so the instructions of a newer PTX version cause no error.
Module parse_module(std::string_view text);

}  // namespace cubin::ptx
