#pragma once

#include <variant>

#include "check_command.hpp"
#include "embed_command.hpp"
#include "run_command.hpp"

namespace cubin::tool {

/// --help or --version.
struct PrintCommand {
  std::string text;
};

ExitCode execute(const PrintCommand& command);

using Command = std::variant<PrintCommand, EmbedCommand, RunCommand, CheckCommand>;

Command parse_command_line(int argc, char** argv);

}  // namespace cubin::tool
