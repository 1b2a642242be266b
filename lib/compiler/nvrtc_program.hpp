#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

/// Throws `unsupported`, with the architectures that NVRTC knows.
[[noreturn]] void refuse_unknown_architecture(std::string_view architecture);

/// Always compiles; the caller handles the cache.
Output compile_with_nvrtc(const Request& request);

}  // namespace cubin::compiler
