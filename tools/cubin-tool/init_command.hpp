#pragma once

#include "exit_code.hpp"
#include "starter/starter_spec.hpp"

namespace cubin::tool {

struct InitCommand {
  starter::Request request;
  std::string output = "-";
  bool force = false;
};

ExitCode execute(const InitCommand& command);

}  // namespace cubin::tool
