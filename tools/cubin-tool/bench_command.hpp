#pragma once

#include "suite.hpp"

namespace cubin::tool {

struct BenchCommand {
  SuiteOptions suite;
  std::string device = "auto";
  std::optional<std::string> against;
  std::optional<std::string> baseline;
  std::optional<std::string> threshold;
};

ExitCode execute(const BenchCommand& command);

}  // namespace cubin::tool
