#pragma once

#include "suite.hpp"

namespace cubin::tool {

struct RunCommand {
  SuiteOptions suite;
  std::string device = "auto";
  bool races = false;
};

ExitCode execute(const RunCommand& command);

}  // namespace cubin::tool
