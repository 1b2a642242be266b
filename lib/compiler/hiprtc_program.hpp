#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

/// Always compiles; the caller handles the cache.
Output compile_with_hiprtc(const Request& request);

}  // namespace cubin::compiler
