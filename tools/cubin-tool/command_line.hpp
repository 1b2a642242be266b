#pragma once

#include <variant>

#include "arguments.hpp"
#include "bench_command.hpp"
#include "bin2c_command.hpp"
#include "check_command.hpp"
#include "compile_command.hpp"
#include "devices_command.hpp"
#include "embed_command.hpp"
#include "extract_command.hpp"
#include "init_command.hpp"
#include "inspect_command.hpp"
#include "objcopy_command.hpp"
#include "print_command.hpp"
#include "run_command.hpp"

namespace cubin::tool {

using Command = std::variant<PrintCommand, EmbedCommand, Bin2cCommand, ObjcopyCommand, InspectCommand, ExtractCommand,
                             CompileCommand, DevicesCommand, InitCommand, RunCommand, CheckCommand, BenchCommand>;

/// The first argument is the program's name. Called as bin2c or objcopy, it takes their arguments.
Command parse_command_line(Arguments arguments);

}  // namespace cubin::tool
