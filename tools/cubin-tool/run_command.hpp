#pragma once

#include "suite.hpp"

namespace cubin::tool {

struct RunCommand {
  SuiteOptions suite;
  std::string device = "auto";
  std::optional<std::string> repeat;
  std::optional<std::string> dump;
  bool deterministic = false;
  bool races = false;
};

ExitCode execute(const RunCommand& command);

}  // namespace cubin::tool
