#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

/// Without the cache.
Output compile_with_hiprtc(const Request& request);

}  // namespace cubin::compiler
