#include "toolchain/nvcc_command.hpp"

#include <filesystem>

#include "compiler/nvcc_flags.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;
using compiler::Flag;

std::string checked_for_shell(const std::string& word) {
  constexpr std::string_view kHarmless = " %+,-./:=@";
  const auto special = std::find_if(word.begin(), word.end(), [&](char c) {
    return !is_identifier_part(c) && kHarmless.find(c) == std::string_view::npos;
  });
  if (special != word.end())
    refuse("the option `{}` has a `{}`, which nvcc would hand to a shell", word, std::string_view(&*special, 1));
  return word;
}

/// nvcc runs in another folder.
std::string absolute_if_there(const std::string& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable) ? fs::absolute(path).string() : path;
}

void add_preprocessor_flag(const Flag& flag, NvccOptions& options) {
  const std::string value = flag.value.value_or("");
  if (value.empty()) refuse("the option {} has no value", flag.name);
  if (flag.name == "-include") return options.pre_includes.push_back(absolute_if_there(value));
  if (flag.is_directory()) options.include_directories.push_back(fs::absolute(value));
  options.preprocessor.push_back(flag.name + (flag.is_directory() ? options.include_directories.back() : value));
}

void add_flag(const Flag& flag, NvccOptions& options) {
  if (flag.role == Flag::Role::nvrtc_only || flag.role == Flag::Role::idle) return;
  if (flag.role == Flag::Role::preprocessor) return add_preprocessor_flag(flag, options);
  if (flag.name == "-Xcompiler") {
    for (const Flag& host_flag : compiler::host_flags_in(flag)) {
      if (host_flag.role == Flag::Role::preprocessor) add_preprocessor_flag(host_flag, options);
      if (host_flag.role == Flag::Role::unknown) options.preprocessor.push_back(host_flag.text());
    }
  } else if (flag.name == "-arch") {
    options.architecture = checked_for_shell(flag.value.value_or(""));
  } else if (flag.name == "-ccbin") {
    options.host_compiler = checked_for_shell(absolute_if_there(flag.value.value_or("")));
    options.arguments.push_back("-ccbin=" + *options.host_compiler);
  } else if (flag.name == "-dc" || flag.name == "-dw") {  // To nvcc, these also ask for an object file.
    options.arguments.emplace_back(flag.name == "-dc" ? "-rdc=true" : "-rdc=false");
  } else {
    options.arguments.push_back(checked_for_shell(flag.text()));
  }
}

}  // namespace

NvccOptions nvcc_options_for(const compiler::Request& request) {
  NvccOptions options;
  options.architecture = request.architecture;
  for (const Flag& flag : compiler::parse_flags(request.options)) add_flag(flag, options);
  std::vector<std::string>& arguments = options.arguments;
  const auto is_given = [&](const char* flag) { return std::count(arguments.begin(), arguments.end(), flag) != 0; };
  if (request.keeps_lines && !is_given("-G") && !is_given("-lineinfo")) arguments.emplace_back("-lineinfo");
  return options;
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
