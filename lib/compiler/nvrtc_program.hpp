#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

/// Always compiles; the caller handles the cache.
Output compile_with_nvrtc(const Request& request);

}  // namespace cubin::compiler
