#pragma once

#include "ptx/syntax.hpp"

namespace cubin::ptx {

/// Whether the text starts as PTX must: with `.version`, after any comments.
bool looks_like_ptx(std::string_view text);

/// How much of the text, which starts with `.version` and may go on with something else, is a module that declares
/// anything. 0 if none is.
std::size_t length_of_module(std::string_view text);

/// Reads the declarations. Instructions are not interpreted, so those of a newer PTX do no harm.
Module parse_module(std::string_view text);

}  // namespace cubin::ptx
