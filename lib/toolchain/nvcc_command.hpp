// Sorts a request's options for nvcc. nvcc pastes its arguments into shell commands and splits them at commas, so
// defines and paths bypass it: the host preprocessor reads them from a response file.
#pragma once

#include <filesystem>

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

struct NvccOptions {
  std::vector<std::string> arguments;     ///< For nvcc itself, in each of its steps.
  std::vector<std::string> preprocessor;  ///< For the host compiler.
  std::vector<std::string> include_directories;
  std::vector<std::string> pre_includes;
  std::string architecture;
  std::string host_compiler;
};

/// The program that a value of -ccbin means in `directory`. The value is its name, its path, or a folder that has gcc.
std::string host_compiler_named(const std::string& ccbin, const std::filesystem::path& directory);

/// Paths become absolute.
NvccOptions nvcc_options_for(const compiler::Request& request);

/// Refuses an argument of nvcc's that a shell would not pass on as it is.
void check_for_shell(const std::string& word);

/// The words as gcc and clang read them from `@file`.
std::string response_file_text(const std::vector<std::string>& words);

}  // namespace cubin::toolchain
