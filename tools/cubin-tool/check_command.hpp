#pragma once

#include "suite.hpp"

namespace cubin::tool {

struct CheckCommand {
  SuiteOptions suite;
  std::vector<std::string> architectures;
};

ExitCode execute(const CheckCommand& command);

}  // namespace cubin::tool
