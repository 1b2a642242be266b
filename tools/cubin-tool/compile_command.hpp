#pragma once

#include <string>
#include <vector>

#include "exit_code.hpp"

namespace cubin::tool {

/// An empty string is an option that was not given.
struct CompileCommand {
  std::string source;
  std::string output;
  std::string architecture;
  std::string depfile;
  std::string compiler;
  std::string database;
  std::vector<std::string> definitions;
  std::vector<std::string> include_directories;
  std::vector<std::string> instantiations;
  std::vector<std::string> options;
  bool no_cache = false;
  bool verbose = false;
};

ExitCode execute(const CompileCommand& command);

}  // namespace cubin::tool
