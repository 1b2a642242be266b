#pragma once

#include "cubin/compiler.hpp"
#include "toolchain/result_cache.hpp"

namespace cubin::toolchain {

struct Headers {
  /// The files that were read, and each place where a new file would be found in place of one.
  Dependencies dependencies;
  bool tell_time = false;  ///< The code has `__DATE__` or `__TIME__`, and must not be cached.
};

/// From the rule for Make that the preprocessor wrote. Its relative paths are our own files, and are left out.
Headers headers_of(std::string_view rule, const compiler::Request& request,
                   const std::vector<std::string>& include_directories);

}  // namespace cubin::toolchain
