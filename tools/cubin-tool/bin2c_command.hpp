#pragma once

#include <variant>

#include "arguments.hpp"
#include "embed/bin2c_writer.hpp"
#include "print_command.hpp"

namespace cubin::tool {

struct Bin2cCommand {
  std::string input;
  embed::Bin2cFormat format;
};

/// NVIDIA's tools have a syntax of their own: `-st` and `-optf` are single options.
std::variant<PrintCommand, Bin2cCommand> parse_bin2c(const Arguments& arguments);

ExitCode execute(const Bin2cCommand& command);

}  // namespace cubin::tool
