#pragma once

#include "cubin/compiler.hpp"
#include "toolchain/result_cache.hpp"

namespace cubin::toolchain {

struct Headers {
  /// The files that were read, and each path where a new file would hide one of them.
  Dependencies dependencies;
  bool use_date_or_time = false;  ///< The code has `__DATE__` or `__TIME__`, and must not be cached.
};

/// `rule` is the depfile that the preprocessor wrote. Its relative paths are our temporary files, and are left out.
Headers headers_of(std::string_view rule, const compiler::Request& request,
                   const std::vector<std::string>& include_directories);

}  // namespace cubin::toolchain
