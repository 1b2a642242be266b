#pragma once

#include <string_view>

namespace cubin::image {

/// Roughly how many parts the demangled name has. A symbol may refer back to its own parts, and so stand for
/// exponentially many; this finds that out without printing them. 0 if it is not a mangled name.
double demangled_size(std::string_view symbol);

}  // namespace cubin::image
