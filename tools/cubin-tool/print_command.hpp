#pragma once

#include <string>

#include "exit_code.hpp"
#include "report/terminal.hpp"

namespace cubin::tool {

/// --help or --version.
struct PrintCommand {
  std::string text;
};

inline ExitCode execute(const PrintCommand& command) {
  report::Terminal(stdout).write(command.text);
  return ExitCode::success;
}

}  // namespace cubin::tool
