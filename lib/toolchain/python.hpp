// Runs scripts that travel in the program with the user's own Python.
#pragma once

#include "json/value.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {

/// A file that the build has embedded, with cubin_embed_scripts.
struct Script {
  std::string_view name;
  std::string_view text;
};

/// CUBIN_PYTHON, or else python3 on the path. Throws `unsupported`, saying that `user` needs it.
std::string find_python(std::string_view user);

/// Writes the scripts into the workspace, with those of python/, which all share. Returns the command that runs their
/// main.py, with that folder as its argument.
std::vector<std::string> install_scripts(std::span<const Script> scripts, const std::string& python,
                                         const Workspace& workspace);

/// If a script has answered with an `error`, throws that.
void throw_if_refusal(const Json& answer);

}  // namespace cubin::toolchain
