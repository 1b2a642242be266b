#include "toolchain/nvcc_command.hpp"

#include <filesystem>

#include "compiler/nvcc_flags.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;
using compiler::Flag;

void add_preprocessor_flag(const Flag& flag, NvccOptions& options) {
  const std::string value = flag.value.value_or("");
  if (flag.name == "-include") return options.pre_includes.push_back(resolved_file(value).value_or(value));
  if (!flag.is_directory()) return options.preprocessor.push_back(flag.text());
  const std::string directory = resolved_directory(value);
  std::vector<std::string>& known = options.include_directories;
  // Repeating a directory with -idirafter would move it to the end of gcc's search path.
  if (flag.name == "-idirafter" && std::count(known.begin(), known.end(), directory) != 0) return;
  known.push_back(directory);
  options.preprocessor.push_back(flag.name + directory);
}

void add_flag(const Flag& flag, NvccOptions& options) {
  if (flag.role == Flag::Role::nvrtc_only || flag.role == Flag::Role::ignored) return;
  if (flag.role == Flag::Role::preprocessor) return add_preprocessor_flag(flag, options);
  const std::string value = flag.value.value_or("");
  if (flag.role == Flag::Role::host) {
    options.preprocessor.push_back(flag.text());
  } else if (flag.name == "-arch") {
    options.architecture = value;
  } else if (flag.name == "-ccbin") {
    options.host_compiler = host_compiler_named(value, "");
    options.arguments.push_back("-ccbin=" + options.host_compiler);
  } else if (flag.name == "-dc" || flag.name == "-dw") {  // To nvcc, these also ask for an object file.
    options.arguments.emplace_back(flag.name == "-dc" ? "-rdc=true" : "-rdc=false");
  } else {
    options.arguments.push_back(flag.text());
  }
}

/// Adds the directories of CPATH or the like explicitly. nvcc runs in another directory, and the cache must watch them.
void add_search_path(const char* variable, const char* flag, NvccOptions& options) {
  const std::string list = environment(variable).value_or("");
  if (list.empty()) return;
  for (std::string& directory : split(list, ':'))
    add_preprocessor_flag({Flag::Role::preprocessor, flag, std::move(directory)}, options);
}

}  // namespace

std::string host_compiler_named(const std::string& ccbin, const fs::path& directory) {
  const fs::path path = fs::current_path() / directory / ccbin;
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) return path / "gcc";
  return ccbin.find('/') != std::string::npos ? path.string() : ccbin;
}

NvccOptions nvcc_options_for(const compiler::Request& request) {
  NvccOptions options;
  options.architecture = request.architecture;
  options.host_compiler = environment("NVCC_CCBIN").value_or("gcc");
  for (const Flag& flag : compiler::with_host_flags_first(compiler::parse_flags(request.options)))
    add_flag(flag, options);
  add_search_path("CPATH", "-I", options);
  add_search_path("CPLUS_INCLUDE_PATH", "-isystem", options);
  std::vector<std::string>& arguments = options.arguments;
  const auto is_given = [&](const char* flag) { return std::count(arguments.begin(), arguments.end(), flag) != 0; };
  if (request.keeps_lines && !is_given("-G") && !is_given("-lineinfo")) arguments.emplace_back("-lineinfo");
  return options;
}

void check_for_shell(const std::string& word) {
  constexpr std::string_view kHarmless = " %+,-./:=@";
  const auto special = std::find_if(word.begin(), word.end(), [&](char c) {
    return !is_identifier_part(c) && kHarmless.find(c) == std::string_view::npos;
  });
  if (special != word.end())
    refuse("the option `{}` has a `{}`, which nvcc would hand to a shell", word, std::string_view(&*special, 1));
}

std::string response_file_text(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    for (const char c : word) {
      if (is_space(c) || c == '"' || c == '\'' || c == '\\') text += '\\';
      text += c;
    }
    text += '\n';
  }
  return text;
}

}  // namespace cubin::toolchain
