#pragma once

#include <string>
#include <string_view>

namespace cubin::spec {

/// The parser's `message`, without its prefix and its echo of the input, and with advice for the usual mistakes. The
/// token that it stumbled on starts at `offset`.
std::string explain_syntax_error(std::string_view message, std::string_view text, std::size_t offset);

}  // namespace cubin::spec
