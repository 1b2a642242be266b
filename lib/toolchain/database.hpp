#pragma once

#include <string>
#include <vector>

namespace cubin::toolchain {

/// The options with which a build compiles `source`, by the compile_commands.json at or in `database`: its include
/// paths, defines and language level, and for an NVIDIA GPU its device-code flags. The build's command is never run.
std::vector<std::string> options_from_database(const std::string& database, const std::string& source, bool is_for_amd);

}  // namespace cubin::toolchain
