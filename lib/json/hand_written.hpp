// JSON as people type and save it: what is accepted beyond the standard, and advice for what is not.
#pragma once

#include <string>

#include "support/bytes.hpp"

namespace cubin {

/// Converts to UTF-8, and replaces comments and trailing commas by spaces. Everything else keeps its line and column.
std::string to_strict_json(ByteView file);

/// Rewrites nlohmann's `message` without its prefix and its echo of the input, and with advice for the usual mistakes.
/// The offending token starts at `offset`.
std::string explain_syntax_error(std::string_view message, std::string_view text, std::size_t offset);

}  // namespace cubin
