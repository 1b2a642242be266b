#pragma once

#include <string>
#include <vector>

#include "exit_code.hpp"

namespace cubin::tool {

/// An empty string is an option that was not given.
struct EmbedCommand {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  std::string declarations;
  std::string target;
  bool raw = false;
};

ExitCode execute(const EmbedCommand& command);

}  // namespace cubin::tool
