#pragma once

#include "embed_checks.hpp"
#include "exit_code.hpp"

namespace cubin::tool {

/// An empty string is an option that was not given.
struct EmbedCommand {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  std::string declarations;
  std::string depfile;
  std::string merge;
  std::string target;
  std::string section;
  std::string alignment;
  std::string visibility;
  std::string style;
  std::string symbols;
  std::string size_type;
  std::vector<std::string> renames;
  Requirements requirements;
  bool raw = false;
  bool verbose = false;

  // tvm-ffi's way to name one input.
  std::string tvm_cubin;
  std::string tvm_name;

  std::vector<std::string> response_files;  ///< Already read; the output depends on them too.
};

ExitCode execute(const EmbedCommand& command);

}  // namespace cubin::tool
