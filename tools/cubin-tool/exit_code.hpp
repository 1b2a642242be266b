#pragma once

#include "cubin/error.hpp"

namespace cubin::tool {

/// Scripts depend on these numbers.
enum class ExitCode : int {
  success = 0,
  check_failed = 1,
  invalid = 2,      ///< The command, spec or input file is wrong, on any device.
  unsupported = 3,  ///< This machine cannot do it.
  all_skipped = 77,
};

inline ExitCode exit_code_for(const Error& error) {
  return error.kind() == ErrorKind::invalid ? ExitCode::invalid : ExitCode::unsupported;
}

}  // namespace cubin::tool
