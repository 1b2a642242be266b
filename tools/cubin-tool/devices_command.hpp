#pragma once

#include "exit_code.hpp"

namespace cubin::tool {

struct DevicesCommand {
  bool json = false;
};

ExitCode execute(const DevicesCommand& command);

}  // namespace cubin::tool
