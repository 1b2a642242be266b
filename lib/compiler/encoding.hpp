// Serialises compiler output, for the cache and to return it from a child process.
#pragma once

#include <span>

#include "cubin/compiler.hpp"

namespace cubin::compiler {

/// Each string is stored after its length.
std::string encode_texts(std::span<const std::string> texts);
std::vector<std::string> decode_texts(std::string_view encoded);
std::vector<std::string_view> view_texts(std::string_view encoded);

/// Covers the cubin, the PTX, the log and the symbols.
std::string encode_output(const Output& output);
Output decode_output(std::string_view encoded);

}  // namespace cubin::compiler
