#include "toolchain/nvcc.hpp"

#include <array>
#include <filesystem>

#include "compiler/encoding.hpp"
#include "compiler/installation.hpp"
#include "compiler/rejection.hpp"
#include "support/environment.hpp"
#include "toolchain/header_dependencies.hpp"
#include "toolchain/nvcc_command.hpp"
#include "toolchain/nvcc_source.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::array kNvccVariables{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CUDAFE_FLAGS",
                                    "PTXAS_FLAGS",        "INCLUDES",          "CPATH",      "CPLUS_INCLUDE_PATH",
                                    "GCC_EXEC_PREFIX",    "COMPILER_PATH"};

/// What nvcc prints when the fault is the machine's.
constexpr std::array kInstallationFaults{"Unsupported gpu architecture",
                                         "unsupported GNU version",
                                         "unsupported clang version",
                                         "Failed to preprocess host compiler",
                                         "cicc: not found",
                                         "ptxas: not found",
                                         "No space left on device",
                                         "died due to signal"};

std::vector<std::string> texts_of(const std::string& nvcc, const compiler::Request& request, NvccRole role) {
  std::error_code unknown;
  return {role == NvccRole::chosen ? "nvcc" : "nvcc after NVRTC",
          compiler::identity_of(nvcc),
          find_program("gcc").value_or(""),
          fs::current_path(unknown),  // Paths are relative to it.
          request.name,
          request.source,
          request.architecture,
          compiler::encode_texts(request.options),
          compiler::encode_texts(request.name_expressions),
          request.keeps_lines ? "lines" : ""};
}

/// Whether every error is in the lines that name the instances.
bool blames_only_names(const std::string& log) {
  bool has_errors = false;
  for (const std::string& line : split(log, '\n')) {
    if (line.find(": error") == std::string::npos && line.find(": fatal error") == std::string::npos) continue;
    if (!line.starts_with(kInstancesName)) return false;
    has_errors = true;
  }
  return has_errors;
}

/// The log without what speaks of the file that includes the source.
std::string without_main_file(const std::string& log) {
  std::vector<std::string> lines = split(log, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find("from cubin_main.cu:") != std::string::npos || line.ends_with("of \"cubin_main.cu\".") ||
           line.find(kInstancePrefix) != std::string::npos;
  });
  return std::string(trimmed(joined(lines, "\n")));
}

/// The programs whose replacement changes the code, though nvcc itself stays.
std::vector<std::string> programs_behind(const std::string& nvcc, const NvccOptions& options) {
  const fs::path directory = compiler::real_path_of(nvcc).parent_path();
  const std::string host = options.host_compiler.value_or(environment("NVCC_CCBIN").value_or("gcc"));
  std::vector<std::string> programs;
  for (const std::optional<std::string>& program :
       {find_program("ptxas", {directory}), find_program("cicc", {directory / "../nvvm/bin"}), find_program(host)}) {
    if (program) programs.push_back(*program);
  }
  return programs;
}

}  // namespace

NvccCompilation::NvccCompilation(std::string nvcc, const compiler::Request& request, NvccRole role)
    : nvcc_(std::move(nvcc)), request_(request), cache_(request.cache_directory, texts_of(nvcc_, request, role)) {}

std::optional<compiler::Output> NvccCompilation::find_cached() const {
  const std::optional<ResultCache::Entry> entry = cache_.find();
  if (!entry) return std::nullopt;
  const std::vector<std::string> parts = compiler::decode_texts(entry->result);
  compiler::Output output = compiler::decode_output(parts.at(0));
  output.included_files = compiler::decode_texts(parts.at(1));
  output.is_from_cache = true;
  return output;
}

compiler::Output NvccCompilation::run() const {
  const NvccOptions options = nvcc_options_for(request_);
  const Workspace workspace;
  std::string log;
  const auto run_step = [&](std::vector<std::string> words) {
    words.insert(words.begin(), options.arguments.begin(), options.arguments.end());
    words.insert(words.begin(), nvcc_);
    const Workspace::Outcome outcome = workspace.run(words, workspace.path());
    const std::string printed = without_main_file(outcome.log);
    const auto is_said = [&](const char* fault) { return printed.find(fault) != std::string::npos; };
    if (outcome.exit_code == 0) return void(log += printed + "\n");
    if (std::any_of(kInstallationFaults.begin(), kInstallationFaults.end(), is_said))
      unsupported("{} cannot compile for {} here:\n{}", nvcc_, options.architecture, printed);
    throw compiler::Rejection(request_.name, printed, blames_only_names(printed));
  };

  std::vector<std::string> preprocessor = options.preprocessor;
  preprocessor.insert(preprocessor.end(), {"-MD", "-MF", "headers.d", "-MT", "target"});
  workspace.write("preprocessor.rsp", response_file_text(preprocessor));
  workspace.write("cubin_main.cu", main_file_text(request_, options.pre_includes));
  const std::string& architecture = options.architecture;
  // Anonymous namespaces are named after a hash of the file's path, which here is never the same twice.
  run_step({"-ptx", "-arch=compute_" + architecture.substr(architecture.find('_') + 1), "-Xcompiler=@preprocessor.rsp",
            "-Xcudafe=--orig_src_path_name=cubin_main.cu", "cubin_main.cu", "-o", "first.ptx"});
  compiler::Output output = take_instances(workspace.read("first.ptx").text(), request_);
  if (!architecture.starts_with("compute_")) {
    workspace.write("kernels.ptx", output.ptx);
    run_step({"-cubin", "-arch=" + architecture, "kernels.ptx", "-o", "kernels.cubin"});
    append(output.cubin, workspace.read("kernels.cubin").bytes());
  }
  output.log = trimmed(log);

  Headers headers = headers_of(workspace.read("headers.d").text(), request_, options.include_directories);
  output.included_files = headers.dependencies.files;
  std::erase(output.included_files, fs::absolute(request_.name));
  if (headers.tell_time) return output;
  for (std::string& program : programs_behind(nvcc_, options)) headers.dependencies.files.push_back(std::move(program));
  headers.dependencies.environment.assign(kNvccVariables.begin(), kNvccVariables.end());
  const std::vector parts{compiler::encode_output(output), compiler::encode_texts(output.included_files)};
  cache_.store({compiler::encode_texts(parts), std::move(headers.dependencies)});
  return output;
}

}  // namespace cubin::toolchain
